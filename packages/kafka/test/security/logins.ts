import { logLevel, type SASLOptions } from 'kafkajs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import type { KafkaConfig } from '../../src';
import { openLog } from '../scene';
import { refusalOf } from './refusal';
import { type SecuredKafka, SESSION_MS, tokenFor } from './secured-kafka';
import { runTally } from './whole-app';

const HOUR = 3_600_000;
/** A password, or the start of any token. */
const SECRET = /secret|eyJ/;
const bearing = (token: () => string): SASLOptions => ({
  mechanism: 'oauthbearer',
  oauthBearerProvider: async () => ({ value: token() }),
});
const withPassword = (mechanism: string, password: string) =>
  ({ mechanism, username: 'owner', password }) as SASLOptions;

const MECHANISMS = [
  ...['plain', 'scram-sha-256', 'scram-sha-512'].map((name) => ({
    name,
    right: withPassword(name, 'owner-secret'),
    wrong: withPassword(name, 'wrong-secret'),
  })),
  {
    name: 'oauthbearer',
    right: bearing(() => tokenFor('owner', Date.now() + HOUR)),
    wrong: bearing(() => tokenFor('owner', Date.now() - HOUR)),
  },
];

/** With kafkajs's own logging at its most talkative. */
function logged(config: KafkaConfig) {
  const entries: string[] = [];
  const logCreator = () => (entry: unknown) => void entries.push(inspect(entry, { depth: 9 }));
  const count = (text: string) => entries.filter((entry) => entry.includes(text)).length;
  return { entries, count, config: { ...config, logLevel: logLevel.DEBUG, logCreator } };
}

export function loginsBehave(secured: () => SecuredKafka) {
  describe.each(MECHANISMS)('$name', ({ right, wrong }) => {
    test('a stateful app logs in again as its sessions end, and logs no secret', async () => {
      const { config, entries, count } = logged(secured().on('SHORT', { sasl: right }));
      const { vote, lines } = await runTally(secured().directBrokers, config);
      await vote();
      await sleep(SESSION_MS);
      await vote();
      expect(count('Request SaslHandshake')).toBeGreaterThan(count("message: 'Connecting'"));
      expect([...entries, ...lines].join()).not.toMatch(SECRET);
      expect(entries.join()).not.toContain('authBytes');
    });

    test('wrong credentials are refused after one try, and not repeated', async () => {
      const { config, entries, count } = logged(secured().on('SHORT', { sasl: wrong }));
      const error = await refusalOf(config);
      expect(error).toMatchObject({ kind: 'denied', message: expect.stringContaining('refused the login') });
      expect(count('Request SaslHandshake')).toBe(1);
      expect(inspect(error, { depth: 9 }) + entries.join()).not.toMatch(SECRET);
    });
  });

  // As with a token that its provider hands out until it expires.
  test('sessions that are too short for the pace at which a broker takes logins do not end in a refusal', async () => {
    const sasl = withPassword('scram-sha-512', 'owner-secret');
    const { config, count } = logged({ brokers: secured().brokers, sasl });
    const log = openLog(config);
    while (count('Request SaslHandshake') < 4) {
      expect(await log.describeTopics(['none'])).toEqual([]);
      await sleep(50);
    }
  });

  test('an app whose login is revoked stops, and says why', async () => {
    let lifetime = HOUR;
    const sasl = bearing(() => tokenFor('owner', Date.now() + lifetime));
    const { app, vote, lines } = await runTally(secured().directBrokers, secured().on('SHORT', { sasl }));
    await vote();
    lifetime = -HOUR;
    await expect(app.done).rejects.toMatchObject({ kind: 'denied', message: expect.stringContaining('invalid_token') });
    expect(lines.join()).toContain('SASL OAUTHBEARER');
    expect(lines.join()).not.toMatch(SECRET);
  });

  test('a password that was read with its line break is named as the likely cause', async () => {
    expect((await refusalOf(secured().as('owner', 'owner-secret\n'))).message).toContain('white space');
    expect((await refusalOf(secured().as('owner', 'wrong-secret'))).message).not.toContain('white space');
  });

  test('a mechanism that the broker lacks is denied', async () => {
    const error = await refusalOf({ brokers: secured().brokers, sasl: withPassword('scram-sha-256', 'x') });
    expect(error).toMatchObject({ kind: 'denied', message: expect.stringContaining('mechanism') });
  });

  test('a login on a listener that takes none is denied', async () => {
    const error = await refusalOf(secured().on('TLS', { sasl: withPassword('plain', 'owner-secret') }));
    expect(error).toMatchObject({ kind: 'denied', message: expect.stringContaining('takes no login') });
  });

  test('a missing login is named as the likely cause', async () => {
    expect((await refusalOf({ brokers: secured().brokers })).message).toContain('set "sasl"');
  });

  test('a plug-in logs in, and is asked again after it fails or hangs', async () => {
    const token = Buffer.from('\0owner\0owner-secret');
    const request = { encode: async () => Buffer.concat([Buffer.of(0, 0, 0, token.length), token]) };
    const mishaps = [() => Promise.reject(new Error('the token service is down')), () => new Promise<void>(() => {})];
    const log = openLog({
      brokers: secured().brokers,
      authenticationTimeout: 500,
      retry: { retries: 5 },
      sasl: {
        mechanism: 'PLAIN',
        authenticationProvider: ({ saslAuthenticate }) => ({
          authenticate: async () => void (await (mishaps.shift()?.() ?? saslAuthenticate({ request }))),
        }),
      },
    });
    expect(await log.connect()).toMatchObject({ brokers: 1 });
    expect(mishaps).toEqual([]);
  });
}
