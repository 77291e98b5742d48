import type { TopicInfo } from '@rxactly/core/log/index';
import { readableConfig } from '@rxactly/core/output/destinations';
import { type Description, describePlan, type DescribedTopic } from '@rxactly/core/topology/description';
import type { Plan } from '@rxactly/core/topology/plan';
import type { TopicFacts } from '@rxactly/kafka/operating/inspector';
import { type OperatedCluster, topicsReadBy } from '../cluster';

export interface ExaminedTopic extends TopicFacts, Pick<DescribedTopic, 'config'> {
  readonly role: DescribedTopic['role'] | 'kafka';
  /** Empty if the topic is missing, or this user may not read them. */
  readonly settings: Readonly<Record<string, string | undefined>>;
}

/** An app, and what the cluster says of its topics. */
export interface Patient {
  readonly plan: Plan;
  readonly description: Description;
  readonly cluster: OperatedCluster;
  /** All that this user may see. */
  readonly existing: readonly TopicInfo[];
  readonly topics: readonly ExaminedTopic[];
}

/** They hold the app's offsets and transactions. */
const KAFKAS_OWN = ['__consumer_offsets', '__transaction_state'];

export async function admit(plan: Plan, cluster: OperatedCluster): Promise<Patient> {
  const { log, inspect } = cluster;
  const description = describePlan(plan);
  const existing = await log.describeTopics();
  const named = description.topics.filter(({ isPattern }) => !isPattern);
  const matched = plan.parts
    .flatMap((part) => topicsReadBy(plan, part, existing))
    .filter(({ name }) => !named.some((topic) => topic.name === name));
  const wanted = [
    ...named,
    ...matched.map(({ name }) => ({ name, role: 'input' as const })),
    ...KAFKAS_OWN.map((name) => ({ name, role: 'kafka' as const })),
  ];
  const facts = await inspect.topics(wanted.map(({ name }) => name));
  const topics = await Promise.all(
    wanted.map(async (topic, index) => ({
      ...topic,
      ...facts[index],
      settings: facts[index].presence === 'present' ? await readableConfig(log, topic.name) : {},
    })),
  );
  return { plan, description, cluster, existing, topics };
}

export function namesOf(topics: readonly ExaminedTopic[], test: (topic: ExaminedTopic) => unknown): string[] {
  return topics.filter(test).map(({ name }) => name);
}
