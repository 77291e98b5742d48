import type { Codec } from '../codecs/codec';
import { ConfigError } from '../errors';
import { checkFunction, checkName, checkOptionNames } from '../options';
import type { Partitioner } from '../records/partitioners';

export interface Codecs<K, V> {
  readonly key: Codec<K>;
  readonly value: Codec<V>;
}

export interface TopicOptions<K, V> extends Codecs<K, V> {
  /** Places records that have a key. By default, as Kafka's Java client does. */
  readonly partitioner?: Partitioner;
}

export interface Topic<K = unknown, V = unknown> extends TopicOptions<K, V> {
  readonly name: string;
}

/**
 * Names a topic and says what is in it.
 *
 * @example const payments = topic('payments', { key: text(), value: json<Payment>() });
 */
export function topic<K, V>(name: string, options: TopicOptions<K, V>): Topic<K, V> {
  const owner = `topic("${checkName("A topic's name", name)}")`;
  checkOptionNames(owner, options, ['key', 'value', 'partitioner']);
  checkCodecs(owner, options);
  if (options.partitioner !== undefined) checkFunction(`The partitioner of ${owner}`, options.partitioner);
  return { name, ...options };
}

export function checkCodecs(owner: string, codecs: Codecs<unknown, unknown> | undefined): void {
  for (const part of ['key', 'value'] as const) {
    if (typeof codecs?.[part]?.decode !== 'function') {
      throw new ConfigError(`${owner} needs a codec as its ${part}, such as text() or json().`);
    }
  }
}

export function checkTopic(owner: string, value: Topic): void {
  if (typeof value?.name !== 'string') throw new ConfigError(`${owner} needs a topic made by topic(name, codecs).`);
  checkCodecs(owner, value);
}
