import { createPrivateKey } from 'node:crypto';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { refusalOf } from './refusal';
import type { SecuredKafka } from './secured-kafka';
import { runTally } from './whole-app';

export function tlsBehaves(secured: () => SecuredKafka) {
  const lockedKey = () =>
    createPrivateKey(secured().certificates.owner.key).export({
      ...{ type: 'pkcs8', format: 'pem' },
      ...{ cipher: 'aes-256-cbc', passphrase: 'key-secret' },
    } as const);

  test('a stateful app runs over TLS', async () => {
    const { directBrokers, on } = secured();
    await (await runTally(directBrokers, on('TLS'))).vote();
  });

  test('a stateful app runs over mutual TLS, with a key that has a passphrase', async () => {
    const { directBrokers, on, certificates } = secured();
    const ssl = { ca: certificates.ca, cert: certificates.owner.cert, key: lockedKey(), passphrase: 'key-secret' };
    const { vote, lines } = await runTally(directBrokers, on('MUTUAL', { ssl }));
    await vote();
    expect(lines.join()).not.toMatch(/secret|PRIVATE KEY/);
  });

  test('a broker that is signed by an unknown authority is refused', async () => {
    expect((await refusalOf(secured().on('TLS', { ssl: true }))).message).toMatch(/certificate.*"ssl.ca"/);
  });

  test('a broker whose certificate is for another name is refused', async () => {
    const { on, certificates } = secured();
    const ssl = { ca: certificates.ca, servername: 'elsewhere.invalid' };
    expect((await refusalOf(on('TLS', { ssl }))).message).toContain('does not match certificate');
  });

  test('a client with no certificate, or one that nobody has signed, is told so', async () => {
    const { on, certificates } = secured();
    for (const ssl of [{ ca: certificates.ca }, { ca: certificates.ca, ...certificates.stranger }])
      expect((await refusalOf(on('MUTUAL', { ssl }))).message).toContain('"ssl.cert"');
  });

  test('a wrong passphrase is named, and not repeated', async () => {
    const { on, certificates } = secured();
    const ssl = { ca: certificates.ca, cert: certificates.owner.cert, key: lockedKey(), passphrase: 'wrong-secret' };
    const error = await refusalOf(on('MUTUAL', { ssl }));
    expect(error).toMatchObject({ name: 'ConfigError', message: expect.stringContaining('passphrase') });
    expect(inspect(error, { depth: 9 })).not.toMatch(/secret|PRIVATE KEY/);
  });

  test('TLS on one side only points to the "ssl" setting', async () => {
    const { on, directBrokers } = secured();
    expect((await refusalOf(on('TLS', { ssl: false }))).message).toContain('"ssl" setting');
    expect((await refusalOf(on('TLS', { brokers: directBrokers }))).message).toContain('"ssl" setting');
  });
}
