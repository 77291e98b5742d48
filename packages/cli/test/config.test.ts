import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { type Config, kafkaOf, loadConfig } from '../src/config';
import { programOf } from '../src/program';

afterEach(() => vi.unstubAllEnvs());

async function kafkaFrom(words: string, env: Record<string, string>, config: Config = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  let flags: any;
  const program = programOf(async (_app, _load, args) => void (flags = args[1]));
  await program.parseAsync(['lag', 'app.ts', ...words.split(' ').filter(Boolean)], { from: 'user' });
  return kafkaOf(flags, config);
}

async function fileWith(name: string, content: string) {
  const folder = await mkdtemp(join(tmpdir(), 'rxactly-config-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, name), content);
  return join(folder, name);
}

describe('settings', () => {
  const kafka = { brokers: ['file:1'], clientId: 'file', ssl: { servername: 'kafka' } };

  it('come from a flag, or else the environment, or else the config', async () => {
    expect(await kafkaFrom('', {}, { kafka })).toEqual(kafka);
    const env = { RXACTLY_BROKERS: 'env:1, env:2', RXACTLY_CLIENT_ID: 'env' };
    expect(await kafkaFrom('', env, { kafka })).toMatchObject({ brokers: ['env:1', 'env:2'], clientId: 'env' });
    expect(await kafkaFrom('-b flag:1', env, { kafka })).toEqual({ ...kafka, brokers: ['flag:1'], clientId: 'env' });
  });

  it('join a password in the environment to a login in the config', async () => {
    const sasl = { mechanism: 'plain', username: 'shop' } as any;
    const found = await kafkaFrom('', { RXACTLY_SASL_PASSWORD: 'secret' }, { kafka: { ...kafka, sasl } });
    expect(found.sasl).toEqual({ ...sasl, password: 'secret' });
  });

  it("keep the config's TLS options, and take false for false", async () => {
    const ca = await fileWith('ca.pem', 'PEM');
    expect((await kafkaFrom('--ssl', {}, { kafka })).ssl).toEqual(kafka.ssl);
    expect((await kafkaFrom(`--ssl-ca ${ca}`, {}, { kafka })).ssl).toEqual({ ...kafka.ssl, ca: Buffer.from('PEM') });
    expect((await kafkaFrom('', { RXACTLY_SSL: 'false' }, { kafka })).ssl).toBe(false);
    await expect(kafkaFrom('', { RXACTLY_SSL: 'maybe' }, { kafka })).rejects.toThrow(
      /RXACTLY_SSL must be true or false/,
    );
  });

  it('are read from JSON with a byte-order mark', async () => {
    const config = await fileWith('config.json', '\ufeff{\r\n"workers": 2}');
    expect(await loadConfig({ config })).toEqual({ workers: 2 });
  });

  it.each([
    ['{"stateDri": "/data"}', /has no option "stateDri"/],
    ['{"kafka": {"sasl": {"password": secret}}}', /^(?!.*secret).*not valid JSON/],
  ])('are refused in %s', async (content, message) => {
    await expect(loadConfig({ config: await fileWith('config.json', content) })).rejects.toThrow(message);
  });
});
