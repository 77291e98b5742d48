import type { Log, TopicInfo } from '@rxactly/core/log/index';
import { missingTopics } from '@rxactly/core/output/destinations';
import { isOwnTopic } from '@rxactly/core/runtime/topic-map';
import { describePlan } from '@rxactly/core/topology/description';
import type { Part, Plan } from '@rxactly/core/topology/plan';
import { type OperatedCluster, operating } from '@rxactly/kafka/operating/operating';
import { type Config, kafkaOf } from './config';
import type { ClusterFlags } from './flags';
import { remarkingLogger } from './terminal';

export type { OperatedCluster };

export function withCluster<T>(
  flags: ClusterFlags,
  config: Config,
  work: (cluster: OperatedCluster) => Promise<T>,
): Promise<T> {
  return operating(kafkaOf(flags, config), remarkingLogger, work);
}

/** Those of the cluster's topics that a part reads, its repartition topics included. */
export function topicsReadBy(plan: Plan, { sources }: Part, existing: readonly TopicInfo[]): TopicInfo[] {
  return existing.filter(({ name }) =>
    sources.some(({ topics }) =>
      typeof topics === 'string' ? topics === name : topics.test(name) && !isOwnTopic(plan, name),
    ),
  );
}

/** All that the topology reads, as far as it exists. A missing input is an error, as it is for the app. */
export async function inputsOn(log: Log, plan: Plan): Promise<TopicInfo[]> {
  const { topics } = describePlan(plan);
  const named = topics.filter(({ role, isPattern }) => role === 'input' && !isPattern).map(({ name }) => name);
  // By name too, since a listing leaves out what this user may not see, and would not say so.
  const [existing, found] = await Promise.all([log.describeTopics(), log.describeTopics(named)]);
  const missing = named.filter((name) => !found.some((info) => info.name === name));
  if (missing.length > 0) throw missingTopics(missing);
  // An outbox's topic is empty: its offset is a position in the database.
  return plan.parts.flatMap((part) => (part.outbox ? [] : topicsReadBy(plan, part, existing)));
}

/** How many partitions a part has by the user's topics that it reads, or 0 if it reads only internal ones. */
export function inputCountOf(plan: Plan, existing: readonly TopicInfo[]): (part: Part) => number {
  const external = existing.filter(({ name }) => !isRelay(plan, name));
  return (part) => Math.max(0, ...topicsReadBy(plan, part, external).map(({ partitions }) => partitions));
}

export function isRelay({ relays }: Plan, name: string): boolean {
  return relays.some(({ topic }) => topic.name === name);
}
