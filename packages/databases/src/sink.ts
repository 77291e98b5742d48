import type { Codec, Duration, Operator, StreamRecord, Topic } from '@rxactly/core';
import type { Messages } from '@rxactly/core/app/draft';
import { ConfigError } from '@rxactly/core/errors';
import type { ExternalSink, OutboxRecord, SinkBatch } from '@rxactly/core/external/external';
import { toExternal } from '@rxactly/core/external/to-external';
import { checkCount, checkFunction, checkName, checkOptionNames } from '@rxactly/core/options';
import { toMillis } from '@rxactly/core/time/duration';
import { checkTopic } from '@rxactly/core/topology/topic';
import { DEFAULT_TIMEOUT_MS } from './deadline';

export interface SinkOptions<V> {
  /** Names the sink's positions in the database. Under another name, it is another sink. */
  readonly name: string;
  /** The most records in a batch. 1,000 by default. A batch never waits to fill. */
  readonly size?: number;
  /** How long a batch may take before it counts as an outage. 30 seconds by default. */
  readonly timeout?: Duration;
  /** The topics that the handler may `send` to. */
  readonly sendsTo?: readonly Topic[];
  /** How values cross the internal topic before the sink, if it gets one. By default, as state is stored. */
  readonly value?: Codec<V>;
}

export interface SinkContext {
  /** Publishes the records exactly once if the batch commits, and never if it does not. */
  readonly send: <K, V>(topic: Topic<K, V>, messages: NoInfer<Messages<K, V>>) => void;
  /** Aborts when the batch is given up. */
  readonly signal: AbortSignal;
}

/** It may get the same records again, in other batches, so it must not change them. */
export type SinkHandler<K, V, Tx> = (records: readonly StreamRecord<K, V>[], tx: Tx, context: SinkContext) => unknown;

export interface SinkSetting<Tx> {
  readonly app: string;
  readonly name: string;
  readonly batchSize: number;
  readonly timeoutMs: number;
  /** All that its outbox may hold records for. */
  readonly topics: readonly Topic[];
  /** Runs the handler, and gives all that the batch publishes. */
  readonly handle: (batch: SinkBatch, tx: Tx, signal: AbortSignal) => Promise<readonly OutboxRecord[]>;
}

export const SINK_OPTION_NAMES = ['name', 'size', 'timeout', 'value'];

/** What the sinks of all databases share. */
export function sinkOperator<K, V, Tx>(
  options: SinkOptions<V>,
  handler: SinkHandler<K, V, Tx>,
  create: (setting: SinkSetting<Tx>) => ExternalSink,
): Operator<K, V, never, never> {
  checkOptionNames('sink()', options, [...SINK_OPTION_NAMES, 'sendsTo']);
  const name = checkName('The name of a sink', options.name, false);
  const owner = `sink "${name}"`;
  checkFunction(`The ${owner}`, handler);
  const batchSize = checkCount(`The size of ${owner}`, options.size ?? 1000);
  const timeoutMs = timeoutOf(options.timeout, owner);
  const sendsTo = checkTopics(`The sendsTo of ${owner}`, options.sendsTo ?? []);

  const handle: SinkSetting<Tx>['handle'] = async (batch, tx, signal) => {
    const published = [...batch.letters];
    let isOver = false;
    const send: SinkContext['send'] = (topic, messages) => {
      if (isOver) throw new ConfigError(`Nothing was sent: the handler of ${owner} has returned.`);
      if (!sendsTo.some((one) => one.name === topic?.name))
        throw new ConfigError(`Add topic "${topic?.name}" to the sendsTo of ${owner}.`);
      for (const record of [messages].flat().map((message) => batch.encode(topic, message))) published.push(record);
    };
    try {
      if (batch.records.length > 0) await handler(batch.records as StreamRecord<K, V>[], tx, { send, signal });
    } finally {
      isOver = true;
    }
    return published;
  };
  return toExternal(
    (app, letterTopics) => create({ app, name, batchSize, timeoutMs, handle, topics: [...letterTopics, ...sendsTo] }),
    options.value,
  );
}

export function checkTopics(owner: string, topics: readonly Topic[]): readonly Topic[] {
  if (!Array.isArray(topics)) throw new ConfigError(`${owner} must be an array of topics.`);
  for (const topic of topics as Topic[]) checkTopic(owner, topic);
  return topics as Topic[];
}

export function timeoutOf(timeout: Duration | undefined, owner: string): number {
  const option = `The timeout of ${owner}`;
  const ms = checkCount(option, toMillis(timeout ?? DEFAULT_TIMEOUT_MS, option));
  if (ms > 86_400_000) throw new ConfigError(`${option} must be at most a day.`);
  return ms;
}
