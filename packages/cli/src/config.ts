import { existsSync, readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { readJson } from '@rxactly/core/codecs/json-reader';
import { messageOf } from '@rxactly/core/errors';
import { checkOptionNames } from '@rxactly/core/options';
import { APP_OPTION_NAMES } from '@rxactly/core/runtime/settings';
import type { KafkaConfig } from '@rxactly/kafka';
import type { RunOptions } from '@rxactly/kafka/run';
import type { ListenOptions, MonitorOptions } from '@rxactly/monitor';
import { UsageError } from './failure';
import type { ClusterFlags } from './flags';
import { loadModule } from './modules';

/** What a config file exports by default: the options of `run`. Flags and the environment go before it. */
export interface Config extends Omit<RunOptions, 'kafka' | 'handleSignals'> {
  readonly kafka?: Partial<KafkaConfig>;
  /** An object, or a function that makes it. It replaces the `deps` that the app's file exports. */
  readonly deps?: unknown;
  /** Where `rxactly run` serves metrics, health and the status page. */
  readonly monitor?: ListenOptions & Pick<MonitorOptions, 'page' | 'stuckAfter'>;
}

const USUAL_FILES = ['ts', 'mts', 'js', 'mjs', 'cjs', 'json'].map((extension) => `rxactly.config.${extension}`);

export async function loadConfig(flags: { readonly config?: string }): Promise<Config> {
  const found = flags.config === undefined ? USUAL_FILES.filter((file) => existsSync(file)) : [flags.config];
  if (found.length === 0) return {};
  if (found.length > 1) throw new UsageError(`There are both ${found.join(' and ')}. Choose one with --config.`);
  const [file] = found;
  const config = file.endsWith('.json') ? readJsonFile(file) : (await loadModule(file)).default;
  if (typeof config !== 'object' || config === null || Array.isArray(config))
    throw new UsageError(`${file} must hold an object of settings, which in a module is the default export.`);
  checkOptionNames(file, config, ['kafka', 'compression', 'workers', 'monitor', ...APP_OPTION_NAMES]);
  const { monitor = {} } = config as Config;
  checkOptionNames(`The monitor of ${file}`, monitor, ['port', 'host', 'page', 'stuckAfter']);
  return config;
}

/** There is no default cluster: a missing setting must not send records to the wrong one. */
export function kafkaOf(flags: ClusterFlags, { kafka = {} }: Config): KafkaConfig {
  const brokers = flags.brokers ?? kafka.brokers;
  if (!brokers) {
    throw new UsageError(
      'Which cluster? Give --brokers HOST:PORT, set RXACTLY_BROKERS, or put kafka.brokers in a config file.',
    );
  }
  const { saslMechanism: mechanism, saslUsername: username, clientId } = flags;
  const login = given({ mechanism, username, password: process.env.RXACTLY_SASL_PASSWORD });
  const sasl = (Object.keys(login).length > 0 ? { ...kafka.sasl, ...login } : kafka.sasl) as KafkaConfig['sasl'];
  return { ...kafka, ...given({ clientId, sasl, ssl: sslOf(flags, kafka.ssl) }), brokers };
}

/** Without the fields that are undefined, so that spreading it overrides nothing with them. */
export function given<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}

export function readFile(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new UsageError(isMissing ? `There is no file ${file}.` : `Could not read ${file}: ${messageOf(error)}`);
  }
}

function sslOf({ ssl, sslCa, sslCert, sslKey }: ClusterFlags, configured: KafkaConfig['ssl']): KafkaConfig['ssl'] {
  const files = Object.entries(given({ ca: sslCa, cert: sslCert, key: sslKey }));
  if (files.length === 0) return ssl ? configured || true : (ssl ?? configured);
  const pems: ConnectionOptions = Object.fromEntries(files.map(([field, file]) => [field, readFile(file)]));
  return { ...(typeof configured === 'object' && configured), ...pems };
}

function readJsonFile(file: string): unknown {
  const bytes = readFile(file);
  try {
    return readJson(bytes, 0, bytes.length);
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error)}`);
  }
}
