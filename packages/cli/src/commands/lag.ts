import type { Log } from '@rxactly/core/log/index';
import { rawRecordsOf } from '@rxactly/core/records/raw-record';
import type { Plan } from '@rxactly/core/topology/plan';
import { mapInTurns } from '../in-turns';
import { loadAppFile, plansOf } from '../app-file';
import { inputsOn, type OperatedCluster, withCluster } from '../cluster';
import { loadConfig } from '../config';
import type { ClusterFlags } from '../flags';
import { type Range, rangesOf } from '../records/read-topic';
import { table } from '../table';
import { counted, print, printJson } from '../terminal';
import { spanText } from '../times';

interface Backlog {
  /** Committed records that are still to be processed. */
  readonly records: number;
  /** Past a first sample, records are reckoned from offsets, which also count markers and aborted records. */
  readonly isEstimate: boolean;
  /** How old the next of them is, by its timestamp. */
  readonly ms: number;
}

interface PartitionLag extends Backlog {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number | null;
  readonly endOffset: number;
  readonly owner: string | null;
}

interface AppLag {
  readonly name: string;
  readonly members: number;
  readonly partitions: readonly PartitionLag[];
}

export async function lag(app: string, flags: ClusterFlags): Promise<void> {
  const config = await loadConfig(flags);
  const plans = plansOf(await loadAppFile(app, flags));
  const topologies = await withCluster(flags, config, (cluster) =>
    Promise.all(plans.map((plan) => lagOf(plan, cluster))),
  );
  return flags.json ? printJson({ topologies }) : print(topologies.map(asText).join('\n\n'));
}

async function lagOf(plan: Plan, { log, inspect }: OperatedCluster): Promise<AppLag> {
  const [ranges, { members }] = await Promise.all([rangesOf(log, await inputsOn(log, plan)), inspect.group(plan.name)]);
  const offsets = await inspect.offsets(plan.name, ranges);
  const partitions = await mapInTurns(ranges, async (range, index): Promise<PartitionLag> => {
    const { topic, partition, end } = range;
    const offset = offsets[index] ?? null;
    const start = Math.max(offset ?? 0, range.start);
    const backlog = await backlogIn(log, { ...range, start });
    const owner = members.find((member) =>
      member.partitions.some((one) => one.topic === topic && one.partition === partition),
    );
    return { topic, partition, offset, endOffset: Math.max(end, offset ?? 0), ...backlog, owner: owner?.name ?? null };
  });
  return { name: plan.name, members: members.length, partitions };
}

async function backlogIn(log: Log, { topic, partition, info, start, end }: Range): Promise<Backlog> {
  for (let offset = start; offset < end;) {
    const chunk = await log.fetch({ topic, partition, topicId: info.id, offset, wait: true, knownEndOffset: end });
    const sample = rawRecordsOf(chunk, offset).filter((record) => record.offset < end);
    if (sample.length > 0) {
      const isEstimate = chunk.nextOffset < end;
      const records = Math.round(sample.length * (isEstimate ? (end - offset) / (chunk.nextOffset - offset) : 1));
      return { records, isEstimate, ms: Math.max(0, Date.now() - sample[0].timestamp) };
    }
    offset = chunk.nextOffset;
  }
  return { records: 0, isEstimate: false, ms: 0 };
}

function asText({ name, members, partitions }: AppLag): string {
  const mark = (isEstimate: boolean): string => (isEstimate ? '~' : '');
  const rows = partitions.map(({ topic, partition, offset, endOffset, records, isEstimate, ms, owner }) => [
    ...[topic, partition, offset ?? '-', endOffset],
    ...[mark(isEstimate) + records, records > 0 ? spanText(ms) : '-', owner ?? '-'],
  ]);
  const total = partitions.reduce((sum, { records }) => sum + records, 0);
  const behind = mark(partitions.some(({ isEstimate }) => isEstimate)) + counted(total, 'record');
  const state = members === 0 ? 'is not running' : `has ${counted(members, 'member')}`;
  const head = ['TOPIC', 'PARTITION>', 'OFFSET>', 'END>', 'RECORDS>', 'TIME>', 'OWNER'];
  return `"${name}" ${state}, and is ${total === 0 ? 'up to date' : `${behind} behind`}.\n${table(head, rows)}`;
}
