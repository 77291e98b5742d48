import { IntegrityError } from '../errors';
import { markOf, withMark } from '../external/sink-marks';
import { partitionKey } from '../group/protocol';
import type { CommittedOffset, Log, LogGroup, OffsetQuery } from '../log';
import type { SourcePartition } from '../records/stream-record';
import type { TaskState } from '../state/task-state';
import type { StartAt } from './settings';
import { FIRST_START, readStartRecords, type StartRecord, startsTopic } from './start-records';
import type { TopicMap } from './topic-map';

export interface Start {
  readonly position: CommittedOffset;
  /** Who knows how far the app has come, if it has begun and its offset was not set by hand. */
  readonly keeper: 'group' | 'database' | undefined;
  /** To commit with the position, if the app has not read this partition or had one of its stores before. */
  readonly notes: readonly (readonly [key: string, value: StartRecord])[];
}

export interface StartSetting {
  readonly log: Log;
  readonly group: LogGroup;
  readonly topicMap: TopicMap;
  readonly startAt: StartAt;
  readonly signal: AbortSignal;
}

const METADATA_PREFIX = 'rxactly:1:';
const HOW_TO_RESET = 'To go on, stop the app and say where, with `rxactly reset --topic TOPIC:PARTITION --to WHEN`.';

/** Where to go on in each partition. It never guesses: an offset that should be there and is not stops the app. */
export async function findStarts(sources: readonly SourcePartition[], setting: StartSetting): Promise<Start[]> {
  const { log, group, topicMap, startAt, signal } = setting;
  const app = topicMap.plan.name;
  const committed = await group.committedOffsets(sources);
  const isOurs = (offset: CommittedOffset | undefined): boolean =>
    offset?.metadata.startsWith(METADATA_PREFIX) ?? false;
  const records =
    committed.every(isOurs) && topicMap.changelogNotes.isComplete
      ? new Map<string, StartRecord>()
      : await readStartRecords(log, app, topicMap.topics.get(startsTopic(app))!, 'end', signal);
  const firstStart = records.get(FIRST_START);
  const firstCounts =
    firstStart && 'partitionCounts' in firstStart ? firstStart.partitionCounts : topicMap.partitionCounts;

  const fresh = sources.filter((_, index) => !committed[index]);
  for (const source of fresh) {
    const record = records.get(partitionKey(source));
    if (!record || !('topicId' in record)) continue;
    const { sink, outbox } = topicMap.partReading(source.topic);
    if (!(sink ?? outbox) || record.topicId !== source.topicId)
      throw await offsetsGone(source, record.topicId, app, log);
  }
  // `startAt` is for what was there when the app first ran. In a partition or topic that came later, nothing is skipped.
  const isOriginal = ({ topic, partition }: SourcePartition): boolean =>
    !topicMap.isRelay(topic) && !topicMap.isTable(topic) && partition < (firstCounts[topic] ?? 0);
  const offsets = new Map<SourcePartition, number>();
  const lookUp = async (partitions: SourcePartition[], query: OffsetQuery): Promise<void> => {
    if (partitions.length > 0)
      (await log.offsets(partitions, query)).forEach((offset, index) => offsets.set(partitions[index], offset));
  };
  const original = fresh.filter(isOriginal);
  if (startAt instanceof Date) await lookUp(original, { time: startAt.getTime() });
  for (const source of original) {
    const latest = topicMap.latest.get(partitionKey(source));
    if (latest !== undefined) offsets.set(source, latest);
  }
  await lookUp(
    fresh.filter((source) => !offsets.has(source)),
    'earliest',
  );

  const changelogNotes = topicMap.changelogNotes.missingFrom(records);
  let isFirstStartNoted = firstStart !== undefined;
  return sources.map((source, index) => {
    const { topic, partition, topicId } = source;
    const metadata = METADATA_PREFIX + topicId;
    const found = committed[index];
    const notes = changelogNotes.splice(0);
    if (found && isOurs(found)) {
      const position = withMark(found, undefined);
      if (position.metadata !== metadata) throw recreated(source, app);
      return { position, notes, keeper: keeperOf(found, source, topicMap) };
    }
    const offset = found?.offset ?? offsets.get(source)!;
    notes.push([partitionKey(source), { version: 1, topicId, offset }]);
    if (!isFirstStartNoted) notes.push([FIRST_START, { version: 1, partitionCounts: firstCounts }]);
    isFirstStartNoted = true;
    const keeper = !found && records.has(partitionKey(source)) ? 'database' : undefined;
    return { position: { topic, partition, offset, leaderEpoch: -1, metadata }, notes, keeper };
  });
}

function keeperOf(offset: CommittedOffset, source: SourcePartition, topicMap: TopicMap): Start['keeper'] {
  const mark = markOf(offset);
  if (mark && mark.sink === topicMap.partReading(source.topic).sink?.sink.name) return 'database';
  if (mark?.standing !== 'behind') return 'group';
  throw new IntegrityError(
    `Sink "${mark.sink}" of "${topicMap.plan.name}" last read ${placeOf(source)} itself, and was cut off, so its database may ` +
      "be ahead of the group's offset. Run the earlier topology once more and stop it, before you deploy this one.",
  );
}

/** State that counts records which are about to be read again would count them twice. */
export function checkStateAgainst(
  starts: readonly CommittedOffset[],
  state: Pick<TaskState, 'positions'>,
  app: string,
): void {
  for (const [store, positions] of state.positions()) {
    const pairs = positions.flatMap((counted) =>
      starts.filter(({ topic }) => topic === counted.topic).map((start) => ({ counted, start })),
    );
    if (positions.length > 0 && pairs.length === 0) {
      throw new IntegrityError(
        `Store "${store}" of "${app}" was built from topic "${positions[0].topic}", but is now fed by "${starts[0].topic}", ` +
          'whose keys may lie elsewhere. Feed it as before, or give the step a new name to begin with empty state.',
      );
    }
    for (const { counted, start } of pairs) {
      if (counted.offset <= start.offset) continue;
      throw new IntegrityError(
        `Store "${store}" of "${app}" already counts topic "${start.topic}", partition ${start.partition} up to offset ` +
          `${counted.offset}, but the group's offset is ${start.offset}. Set the offset to ${counted.offset} with ` +
          `\`rxactly reset --topic ${start.topic}:${start.partition} --to offset:${counted.offset}\`, or rebuild the state ` +
          'with `rxactly reset --to start`.',
      );
    }
  }
}

export async function outOfRange(
  source: SourcePartition,
  offset: number,
  app: string,
  log: Log,
  cause: unknown,
): Promise<IntegrityError> {
  const [earliest, end] = await rangeOf(source, log);
  const loss =
    offset < earliest
      ? `Offsets ${offset} to ${earliest - 1} were deleted before they were processed.`
      : `The log was cut back below that, and now ends at ${end}.`;
  return new IntegrityError(`"${app}" has to read ${placeOf(source)} from offset ${offset}. ${loss} ${HOW_TO_RESET}`, {
    cause,
  });
}

export function recreated(source: SourcePartition, app: string, cause?: unknown): IntegrityError {
  return new IntegrityError(
    `Topic "${source.topic}" has been deleted since "${app}" read it, so its offsets mean nothing now, and what was ` +
      `unread is gone. ${HOW_TO_RESET}`,
    { cause },
  );
}

async function offsetsGone(source: SourcePartition, topicId: string, app: string, log: Log): Promise<IntegrityError> {
  if (topicId !== source.topicId) return recreated(source, app);
  const [earliest, end] = await rangeOf(source, log);
  return new IntegrityError(
    `"${app}" has read ${placeOf(source)} before, but its offset there has expired or was deleted. It is not known which ` +
      `of offsets ${earliest} to ${end} are done. ${HOW_TO_RESET}`,
  );
}

async function rangeOf(source: SourcePartition, log: Log): Promise<number[]> {
  return (await Promise.all([log.offsets([source], 'earliest'), log.offsets([source], 'end')])).flat();
}

function placeOf({ topic, partition }: SourcePartition): string {
  return `topic "${topic}", partition ${partition}`;
}
