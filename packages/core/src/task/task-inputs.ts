import { PlacementCheck } from '../joins/placement-check';
import type { CommittedOffset } from '../log';
import type { Input } from '../records/stream-record';
import type { TaskState } from '../state/task-state';
import { LaneReader } from './lane-reader';
import { type Feed, MergeByTime, type Queue, takeFrom } from './merge-by-time';
import { PartitionReader } from './partition-reader';
import type { TaskHost, TaskSpec } from './task-host';

/** What the runtime may ask about one of a task's partitions. */
export type Reader = Pick<
  PartitionReader,
  'source' | 'position' | 'stableOffset' | 'endOffset' | 'isBehind' | 'nextTimestamp' | 'leaderEpochBefore' | 'peek'
>;

/** A task's partitions, and the order in which it takes their records. */
export class TaskInputs {
  readonly readers: readonly Reader[];
  private readonly only: Queue;
  private readonly merge: MergeByTime | undefined;
  private readonly placement: PlacementCheck | undefined;

  constructor(
    spec: TaskSpec,
    starts: readonly CommittedOffset[],
    state: TaskState | undefined,
    host: TaskHost,
    { signal, wake }: { readonly signal: AbortSignal; readonly wake: () => void },
  ) {
    const { part, layout, sources } = spec;
    const { budget, meters } = host;
    const log = host.fetcher ?? host.log;
    const feeds = sources.map(({ source, readBy }, index): Feed & { reader: Reader } => {
      // The first of a topic's sources is the one that takes what was decoded ahead.
      const [{ node, codecs }] = readBy;
      const setting = {
        ...{ log, budget, signal, onChunk: wake, valueCodec: codecs.value },
        onRun: (count: number) => meters.onRead(source.topic, count),
        onError: (error: unknown, reader: PartitionReader) => host.onFetchError(error, reader, signal),
        copiesChunks: layout.depth > 0 || sources.length > 1 || part.sink !== undefined,
      };
      const reader = node.lanes
        ? new LaneReader(source, starts[index], writersOf(source.topic, host), state!.store(node.lanes), setting)
        : new PartitionReader(source, starts[index], setting);
      const queues = reader instanceof LaneReader ? reader.lanes : [reader];
      return { reader, queues, known: () => reader.stableOffset, isLoop: node.isLoop === true };
    });
    this.readers = feeds.map(({ reader }) => reader);
    this.only = feeds[0].queues[0];
    const needsEnds = part.globals.length > 0;
    if (needsEnds || feeds.length > 1 || this.readers[0] instanceof LaneReader)
      this.merge = new MergeByTime(feeds, { findEnds: () => host.findEnds(spec, signal), needsEnds, wake });
    if (part.nodes.some((node) => node.type === 'step' && node.definition.keyed && node.inputs.length > 1))
      this.placement = new PlacementCheck(spec, host);
  }

  get hasBacklog(): boolean {
    return !this.merge?.isWaiting && this.readers.some((reader) => reader.isBehind);
  }

  /** The merge waits for the tasks before it, or for another producer's open transaction. */
  get isHeldUp(): boolean {
    const isBlocked = ({ isBehind, stableOffset, endOffset }: Reader): boolean => !isBehind && stableOffset < endOffset;
    return (
      this.merge !== undefined && (this.merge.isWaiting || (this.merge.isAwaiting && this.readers.some(isBlocked)))
    );
  }

  take(): Input | undefined {
    if (!this.merge) return takeFrom(this.only);
    const input = this.merge.take();
    if (input) this.placement?.look(input);
    return input;
  }
}

/** How many tasks write the repartition topic. */
function writersOf(name: string, { topicMap }: TaskHost): number {
  const { writer } = topicMap.plan.relays.find(({ topic }) => topic.name === name)!;
  return Math.max(1, ...topicMap.topicsOf(writer).map((topic) => topicMap.topics.get(topic)!.partitions));
}
