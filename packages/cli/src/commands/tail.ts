import { setTimeout as sleep } from 'node:timers/promises';
import type { Log, TopicPartition } from '@rxactly/core/log/index';
import { existingTopic, prepareCodec, prepareCodecs } from '@rxactly/core/output/destinations';
import type { RawRecord } from '@rxactly/core/records/raw-record';
import { loadAppFile } from '../app-file';
import { withCluster } from '../cluster';
import { loadConfig } from '../config';
import { Exit, UsageError } from '../failure';
import type { ClusterFlags } from '../flags';
import { mapInTurns } from '../in-turns';
import { KnownTopics } from '../records/known-topics';
import { lastRecords, type Range, rangesOf, recordsIn } from '../records/read-topic';
import { recordJson, recordText, showing } from '../records/show-record';
import { printAll, remark } from '../terminal';
import { isoTime, placeOf } from '../times';

interface TailFlags extends ClusterFlags {
  readonly count?: number;
  readonly from?: string;
  readonly partition?: number;
  readonly follow?: boolean;
}

type Placed = readonly [TopicPartition, RawRecord];
/** Tells whether more are wanted. */
type Emit = (records: readonly Placed[]) => Promise<boolean>;

const USUAL_COUNT = 10;
const METADATA_MS = 5000;

export async function tail(app: string, name: string, flags: TailFlags): Promise<void> {
  const from = flags.from === undefined ? undefined : placeOf(flags.from, '--from');
  const config = await loadConfig(flags);
  const topic = new KnownTopics(await loadAppFile(app, flags)).find(name);
  await withCluster(flags, config, async ({ log }) => {
    const info = await existingTopic(log, name);
    if ((flags.partition ?? 0) >= info.partitions)
      throw new UsageError(`Topic "${name}" has only the partitions 0 to ${info.partitions - 1}.`);
    if (!topic) remark(`${app} has no codecs for topic "${name}", so its bytes are shown as they are.`);
    const show = showing(topic && (await prepareCodecs(prepareCodec, topic, name, 'read')));
    let left = from === undefined ? Infinity : (flags.count ?? Infinity);
    const emit: Emit = async (records) => {
      const wanted = records.slice(0, left);
      left -= wanted.length;
      const isMoreWanted = left > 0;
      const lines: string[] = [];
      for (const [place, record] of wanted) {
        const shown = await show(record);
        const lead = (): string => `${isoTime(record.timestamp)}  ${place.partition}:${record.offset}`;
        lines.push(flags.json ? recordJson(place, record, shown) : recordText(lead(), record, shown));
      }
      await printAll(lines);
      return isMoreWanted;
    };

    const ranges = (await rangesOf(log, [info])).filter(
      ({ partition }) => partition === (flags.partition ?? partition),
    );
    if (from === undefined) await emit(await latestOf(log, ranges, flags.count ?? USUAL_COUNT));
    else {
      const starts = await log.offsets(ranges, from);
      for (const [index, range] of ranges.entries())
        if (!(await copy(log, { ...range, start: starts[index] }, emit))) return;
    }
    if (flags.follow) await follow(log, ranges, emit, flags.partition === undefined);
  });
}

async function copy(log: Log, range: Range, emit: Emit): Promise<boolean> {
  for await (const records of recordsIn(log, range))
    if (!(await emit(records.map((record) => [range, record])))) return false;
  return true;
}

/** Merged by time, but never out of a partition's own order. */
async function latestOf(log: Log, ranges: readonly Range[], count: number): Promise<Placed[]> {
  const lists = await mapInTurns(ranges, (range) => lastRecords(log, range, count));
  const timed = lists.flatMap((records, index) => {
    let time = -Infinity;
    return records.map((record) => ({
      time: (time = Math.max(time, record.timestamp)),
      placed: [ranges[index], record] as const,
    }));
  });
  return timed
    .sort((a, b) => a.time - b.time)
    .slice(-count)
    .map(({ placed }) => placed);
}

function follow(log: Log, ranges: readonly Range[], emit: Emit, takesNewPartitions: boolean): Promise<unknown> {
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => process.exit(Exit.ok));
  return new Promise((resolve, reject) => {
    const readOn = (range: Range): void => void copy(log, { ...range, end: Infinity }, emit).then(resolve, reject);
    const watchPartitions = async (): Promise<void> => {
      for (let known = ranges.length; ;) {
        await sleep(METADATA_MS);
        const info = await existingTopic(log, ranges[0].topic);
        for (; known < info.partitions; known++) readOn({ ...ranges[0], partition: known, start: 0 });
      }
    };
    for (const range of ranges) readOn({ ...range, start: range.end });
    if (takesNewPartitions) watchPartitions().catch(reject);
  });
}
