import type { Delivery } from '../external/delivery';
import type { Log } from '../log';
import type { Logger } from '../logger';
import type { Destinations } from '../output/destinations';
import type { OutgoingRecords } from '../output/outgoing-records';
import type { Policies } from '../policies/policies';
import type { SourcePartition } from '../records/stream-record';
import type { Meters } from '../runtime/meters';
import type { RecentErrors } from '../runtime/recent-errors';
import type { TopicMap } from '../runtime/topic-map';
import type { PlannedStore } from '../state/task-state';
import type { Clock } from '../time/clock';
import type { Horizon } from '../timers/horizon-watch';
import type { SourceNode } from '../topology/graph';
import type { Part } from '../topology/plan';
import type { Codecs } from '../topology/topic';
import type { FetchBudget } from './fetch-budget';
import type { Layout } from './layout';
import type { PartitionReader } from './partition-reader';
import type { PipelineSetting } from './pipeline';
import type { Task } from './task';
import type { Tracing } from './tracing';

export interface SourceUse {
  readonly node: SourceNode;
  /** Prepared for the topic. */
  readonly codecs: Codecs<unknown, unknown>;
}

export interface TaskSpec {
  /** Equal for specs with the same partitions. */
  readonly id: string;
  readonly part: Part;
  /** The part's, with their key codecs prepared. */
  readonly stores: readonly PlannedStore[];
  readonly layout: Layout;
  readonly partition: number;
  readonly sources: readonly { readonly source: SourcePartition; readonly readBy: readonly SourceUse[] }[];
}

/** What a task needs of the process that runs it. */
export interface TaskHost {
  readonly app: string;
  readonly log: Log;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly budget: FetchBudget;
  readonly topicMap: TopicMap;
  readonly destinations: Destinations;
  readonly policies: Policies;
  readonly counts: { inputs: number };
  readonly meters: Meters;
  readonly recentErrors: RecentErrors;
  readonly tracing: Tracing | undefined;
  readonly watchSteps?: PipelineSetting['watch'];
  /** If given, the task reads from there, and not from the log. */
  readonly fetcher?: Pick<Log, 'fetch'>;
  /** If given, the task commits through that, and not by `commit`. */
  readonly deliveryFor?: (task: Task) => Delivery;
  /** The task may have something to do. */
  wake(task: Task): void;
  /** The records of the transaction that is being gathered. It stays the same for a turn. */
  nextTransaction(): OutgoingRecords;
  /** Takes over a finished slice: these outputs, the task's finished state and its `offsets`. */
  commit(task: Task, outputs: OutgoingRecords | undefined): void;
  /** Tells whether the fetch should be made again. */
  onFetchError(error: unknown, reader: PartitionReader, signal: AbortSignal): Promise<boolean>;
  findHorizon(spec: TaskSpec, signal: AbortSignal): Promise<Horizon | undefined>;
  /** For a round of the merge by time. */
  findEnds(spec: TaskSpec, signal: AbortSignal): Promise<readonly number[] | undefined>;
  /** Stops the app, once the finished slices are committed. */
  fail(error: unknown): void;
}
