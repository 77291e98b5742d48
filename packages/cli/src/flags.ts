import { type Command, InvalidArgumentError, Option } from 'commander';
import { UsageError } from './failure';

export interface CommonFlags {
  readonly topology?: string;
  readonly config?: string;
  readonly json?: boolean;
}

export interface ClusterFlags extends CommonFlags {
  readonly brokers?: string[];
  readonly clientId?: string;
  readonly ssl?: boolean;
  readonly sslCa?: string;
  readonly sslCert?: string;
  readonly sslKey?: string;
  readonly saslMechanism?: string;
  readonly saslUsername?: string;
}

/** A flag that can also come from the environment: `--state-dir` from `RXACTLY_STATE_DIR`. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`RXACTLY_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

/** Commander would take any value of the variable as a yes, `false` included. */
export function addSwitch(command: Command, flag: string, description: string): Command {
  const option = setting(flag, description);
  return command.addOption(option).hook('preAction', () => {
    if (command.getOptionValueSource(option.attributeName()) !== 'env') return;
    const value = process.env[option.envVar!]!.trim();
    if (!/^(true|false|1|0)$/i.test(value)) throw new UsageError(`${option.envVar} must be true or false.`);
    command.setOptionValue(option.attributeName(), /^(true|1)$/i.test(value));
  });
}

export function addClusterFlags(command: Command): Command {
  command
    .optionsGroup('Cluster:')
    .addOption(setting('-b, --brokers <list>', 'host:port, with commas between').argParser(list))
    .addOption(setting('--client-id <id>', 'what the brokers know this client as'));
  return addSwitch(command, '--ssl', 'connect with TLS')
    .addOption(setting('--ssl-ca <file>', 'the authority to trust, as PEM'))
    .addOption(setting('--ssl-cert <file>', "this client's certificate, as PEM"))
    .addOption(setting('--ssl-key <file>', 'its private key, as PEM'))
    .addOption(setting('--sasl-mechanism <name>', 'plain, scram-sha-256 or scram-sha-512'))
    .addOption(setting('--sasl-username <name>', 'its password comes from RXACTLY_SASL_PASSWORD'));
}

export function list(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\s*\d+\s*$/.test(text) ? Number(text) : NaN;
    if (value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}
