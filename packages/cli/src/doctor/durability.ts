import type { PartitionFacts } from '@rxactly/kafka/operating/inspector';
import { about, type Finding } from './finding';
import { type ExaminedTopic, namesOf, type Patient } from './patient';

const alter = (setting: string): string => `kafka-configs.sh --alter --topic TOPIC --add-config ${setting}`;
const MOST_PARTITIONS_NAMED = 10;

/** What decides whether a commit outlives a broker. */
export function checkDurability({ topics: all, cluster }: Patient): Finding[] {
  const topics = all.filter(({ presence }) => presence === 'present');
  const unread = namesOf(all, ({ presence, settings }) => presence !== 'missing' && !settings['min.insync.replicas']);
  const partitionsWhere = (test: (partition: PartitionFacts, topic: ExaminedTopic) => boolean): string[] =>
    topics.flatMap((topic) => {
      const numbers = topic.partitions.filter((one) => test(one, topic)).map(({ partition }) => partition);
      const more = numbers.length > MOST_PARTITIONS_NAMED ? ',…' : '';
      return numbers.length > 0 ? `${topic.name}:${numbers.slice(0, MOST_PARTITIONS_NAMED).join()}${more}` : [];
    });
  const isStalled = ({ leaderId, inSync }: PartitionFacts, topic: ExaminedTopic): boolean =>
    leaderId < 0 || inSync.length < minInSyncOf(topic);

  return [
    ...about(partitionsWhere(isStalled), {
      check: 'under-replicated',
      level: 'error',
      message:
        'These partitions have no leader, or fewer replicas in sync than min.insync.replicas, so they take no writes',
      remedy: 'Bring their brokers back, or give them more replicas.',
    }),
    ...about(
      partitionsWhere((one, topic) => one.inSync.length < one.replicas.length && !isStalled(one, topic)),
      {
        check: 'under-replicated',
        level: 'warning',
        message: 'These partitions have replicas that are out of sync, so another failure may stall the app',
        remedy: 'Bring their brokers back. kafka-topics.sh --describe --under-replicated-partitions shows which.',
      },
    ),
    ...about(
      namesOf(topics, (topic) => replicasOf(topic) < 2),
      {
        check: 'replication',
        level: 'warning',
        message: 'With one replica, a lost disk loses committed records',
        remedy: `${cluster.brokers < 3 ? 'Run three brokers, and give' : 'Give'} each topic 3 replicas with kafka-reassign-partitions.sh.`,
      },
    ),
    ...about(
      namesOf(topics, (topic) => minInSyncOf(topic) < 2),
      {
        check: 'min-insync',
        level: 'warning',
        message: 'With min.insync.replicas=1, a commit may be on one broker only, and be lost with it',
        remedy: `Once a topic has 3 replicas: ${alter('min.insync.replicas=2')}`,
      },
    ),
    ...about(
      namesOf(topics, (topic) => minInSyncOf(topic) >= 2 && minInSyncOf(topic) === replicasOf(topic)),
      {
        check: 'min-insync',
        level: 'warning',
        message: 'min.insync.replicas equals the number of replicas, so each restart of a broker stalls the app',
        remedy: 'Use 3 replicas with min.insync.replicas=2.',
      },
    ),
    ...about(
      namesOf(topics, ({ settings }) => settings['unclean.leader.election.enable'] === 'true'),
      {
        check: 'unclean-election',
        level: 'warning',
        message: 'With unclean leader election, a replica that lacks committed records may become the leader',
        remedy: alter('unclean.leader.election.enable=false'),
      },
    ),
    ...about(unread, {
      check: 'min-insync',
      level: 'note',
      message: 'This user may not read the settings of these topics, so they were not checked',
      remedy: 'Run doctor once more, as a user with DescribeConfigs on them.',
    }),
  ];
}

/** NaN if it is not known. */
function minInSyncOf({ settings }: ExaminedTopic): number {
  return Number(settings['min.insync.replicas']);
}

function replicasOf({ partitions }: ExaminedTopic): number {
  return partitions.reduce((least, { replicas }) => Math.min(least, replicas.length), Infinity);
}
