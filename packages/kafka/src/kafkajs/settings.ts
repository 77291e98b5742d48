import { ConfigError, messageOf } from '@rxactly/core/errors';
import type { Logger } from '@rxactly/core/logger';
import type { KafkaConfig, Logger as KafkajsLogger, LogEntry } from 'kafkajs';
import consoleLogCreator from 'kafkajs/src/loggers/console.js';
import loggers from 'kafkajs/src/loggers/index.js';
import { createSecureContext, type ConnectionOptions } from 'node:tls';
import { ConnectionError } from '../protocol/errors';

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** A checked `KafkaConfig`, with its defaults filled in. */
export interface Settings extends Pick<KafkaConfig, 'brokers' | 'ssl' | 'sasl' | 'retry' | 'socketFactory'> {
  readonly clientId: string;
  readonly connectionTimeout: number;
  readonly authenticationTimeout: number;
  readonly reauthenticationThreshold: number;
  /** Infinity if it is not enforced. */
  readonly requestTimeout: number;
  readonly logger: KafkajsLogger;
}

const TIMEOUTS = ['connectionTimeout', 'authenticationTimeout', 'requestTimeout'] as const;
const MECHANISM_FIELDS: Readonly<Record<string, readonly string[]>> = {
  plain: ['username', 'password'],
  'scram-sha-256': ['username', 'password'],
  'scram-sha-512': ['username', 'password'],
  oauthbearer: ['oauthBearerProvider'],
  aws: ['authorizationIdentity', 'accessKeyId', 'secretAccessKey'],
};

export function settingsOf(config: KafkaConfig, logger: Logger): Settings {
  if (typeof config?.brokers !== 'function') addressesOf(config?.brokers);
  for (const name of TIMEOUTS) {
    const value = config[name];
    if (value !== undefined && !(typeof value === 'number' && value > 0 && value < 2 ** 31)) {
      throw new ConfigError(`kafka.${name} must be a positive number of milliseconds.`);
    }
  }
  for (const [name, value] of Object.entries(config.retry ?? {})) {
    if (name !== 'restartOnFailure' && value !== undefined && !(typeof value === 'number' && value >= 0)) {
      throw new ConfigError(`kafka.retry.${name} must be a number, and not negative.`);
    }
  }
  if (config.sasl) checkSasl({ ...config.sasl });
  if (typeof config.ssl === 'object' && config.ssl) checkSsl(config.ssl);
  return {
    brokers: config.brokers,
    ssl: config.ssl,
    sasl: config.sasl && { ...config.sasl }, // kafkajs writes to it
    reauthenticationThreshold: config.reauthenticationThreshold ?? 10_000,
    retry: config.retry,
    clientId: config.clientId ?? 'rxactly',
    connectionTimeout: config.connectionTimeout ?? 3000,
    authenticationTimeout: config.authenticationTimeout ?? 10_000,
    requestTimeout: config.enforceRequestTimeout === false ? Infinity : (config.requestTimeout ?? 10_000),
    socketFactory: config.socketFactory,
    logger: kafkajsLogger(config, logger),
  };
}

function checkSasl(sasl: Record<string, unknown>): void {
  if (typeof sasl.mechanism === 'string' && sasl.authenticationProvider) return;
  const mechanism = String(sasl.mechanism).toLowerCase();
  if (!Object.hasOwn(MECHANISM_FIELDS, mechanism)) {
    const known = Object.keys(MECHANISM_FIELDS).join(', ');
    throw new ConfigError(`kafka.sasl.mechanism must be one of ${known}, or come with an authenticationProvider.`);
  }
  const missing = MECHANISM_FIELDS[mechanism].find((field) => sasl[field] === undefined || sasl[field] === null);
  if (missing) throw new ConfigError(`kafka.sasl.${missing} is missing, which the mechanism ${mechanism} needs.`);
}

/** A key that cannot be read would otherwise look like a broker that cannot be reached. */
function checkSsl(ssl: ConnectionOptions): void {
  try {
    createSecureContext(ssl);
  } catch (error) {
    // Only the code: Node quotes a value of the wrong type.
    throw new ConfigError(
      `kafka.ssl cannot be used (${(error as NodeJS.ErrnoException).code ?? messageOf(error)}). "key" and "cert" must ` +
        'hold PEM text, not a path, and belong together. An encrypted key needs its "passphrase".',
    );
  }
  if (![ssl.ca ?? []].flat().every((ca) => !ca || Buffer.from(ca).includes('-----BEGIN ')))
    throw new ConfigError(
      'kafka.ssl.ca must hold certificates as PEM text. It takes no path, and no Java trust store.',
    );
}

function kafkajsLogger({ logLevel, logCreator }: KafkaConfig, logger: Logger): KafkajsLogger {
  const { LEVELS, createLogger } = loggers;
  if (logLevel !== undefined || logCreator) {
    return createLogger({ level: logLevel ?? LEVELS.INFO, logCreator: logCreator ?? consoleLogCreator });
  }
  // The entry's other fields can hold the bytes of a SASL exchange.
  const write = ({ log }: LogEntry): void => logger.debug?.(`kafkajs: ${log.message} (${String(log.broker)})`);
  return createLogger({ level: logger.debug ? LEVELS.DEBUG : LEVELS.NOTHING, logCreator: () => write });
}

/** Asks a `brokers` function anew each time. */
export async function seedsOf({ brokers }: Settings): Promise<Address[]> {
  let list;
  try {
    list = typeof brokers === 'function' ? await brokers() : brokers;
  } catch (error) {
    throw new ConnectionError(`The function in kafka.brokers failed: ${messageOf(error)}`, false, error);
  }
  return addressesOf(list);
}

function addressesOf(brokers: unknown): Address[] {
  if (!Array.isArray(brokers) || brokers.length === 0) {
    throw new ConfigError("kafka.brokers must list at least one broker, such as ['localhost:9092'].");
  }
  return brokers.map((broker, index) => {
    const [, ipv6, name, port] = /^(?:\[([\w:.%]+)\]|([^\s:/@,]+)):(\d{1,5})$/.exec(String(broker).trim()) ?? [];
    if (Number(port) > 0 && Number(port) < 2 ** 16) return { host: ipv6 ?? name, port: Number(port) };
    // The entry is not quoted, since a URL could hold a password.
    throw new ConfigError(
      `kafka.brokers[${index}] must be one host and port, such as 'localhost:9092', with no scheme and no commas.`,
    );
  });
}
