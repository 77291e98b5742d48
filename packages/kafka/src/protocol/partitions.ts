import type { TopicPartition } from '@rxactly/core/log/index';
import { array, mapped, string, struct, type Wire } from './schema';

export function keyOf({ topic, partition }: TopicPartition): string {
  return `${partition}:${topic}`;
}

export function describePartition({ topic, partition }: TopicPartition): string {
  return `topic "${topic}", partition ${partition}`;
}

export function groupBy<T, K>(items: Iterable<T>, keyOfItem: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOfItem(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Kafka refuses a request that names a partition twice. The last one counts. */
export function distinct<T extends TopicPartition>(items: readonly T[]): T[] {
  return [...indexByPartition(items).values()];
}

export function indexByPartition<T extends TopicPartition>(items: readonly T[]): Map<string, T> {
  return new Map(items.map((item) => [keyOf(item), item]));
}

/** A flat list here, and on the wire a list of topics, each with its partitions. */
export function byTopic<T extends object>(
  item: Wire<T>,
  topic = string,
): Wire<readonly (T & { readonly topic: string })[]> {
  return mapped(
    array(struct({ topic, items: array(item) })),
    (topics) => topics.flatMap(({ topic, items }) => items.map((one) => Object.assign(one, { topic }))),
    (items: readonly (T & { topic: string })[]) =>
      Array.from(
        groupBy(items, (one) => one.topic),
        ([topic, items]) => ({ topic, items }),
      ),
  );
}

/** The same for topics that each list bare partition numbers. */
export function partitionNumbers(
  topics: Wire<readonly { topic: string; partitions: readonly number[] }[]>,
): Wire<readonly TopicPartition[]> {
  return mapped(
    topics,
    (list): readonly TopicPartition[] =>
      list.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition }))),
    (list) =>
      Array.from(
        groupBy(list, (one) => one.topic),
        ([topic, items]) => ({ topic, partitions: items.map((one) => one.partition) }),
      ),
  );
}
