import type { Message, Messages } from '@rxactly/core/app/draft';
import type { CommittedRecord } from '@rxactly/core/app/observer';
import type { StoreReader } from '@rxactly/core/app/store-reader';
import type { Duration } from '@rxactly/core/time/duration';
import type { Topic } from '@rxactly/core/topology/topic';
import type { PartitionCounts } from '../harness/embedded-topics';
import type { Random } from './random';

export interface InputContext {
  readonly random: Random;
  /** The simulator spreads what is sent over the run, in this order. */
  readonly send: <K, V>(topic: Topic<K, V>, messages: NoInfer<Messages<K, V>>) => void;
}

export interface DepsContext {
  readonly random: Random;
  /** In virtual time. A handler must wait for nothing real, or its seed could not be replayed. */
  readonly sleep: (duration: Duration) => Promise<void>;
}

export interface Outcome {
  readonly seed: number;
  /** What `input` sent to the topic, in order. */
  readonly sent: <K, V>(topic: Topic<K, V>) => Message<K, V>[];
  /** The committed records, partition by partition. */
  readonly read: <K, V>(topic: Topic<K, V>) => CommittedRecord<K, V>[];
  readonly store: <V = unknown, K = string>(name: string) => StoreReader<K, V>;
}

export interface SimulateOptions<Deps = undefined> {
  readonly input: (context: InputContext) => void;
  /**
   * Throws if the outcome is wrong. By default, each key's outputs and state must equal those of a run with no faults.
   */
  readonly check?: (outcome: Outcome) => void | Promise<void>;
  /** Called once per run. All instances share what it gives. */
  readonly deps?: (context: DepsContext) => Deps;
  /** How many runs, with seeds from 1, or which. 100 by default. */
  readonly seeds?: number | Iterable<number>;
  /** 4 by default. */
  readonly partitions?: PartitionCounts;
  /** The most that run at once. 3 by default. */
  readonly instances?: number;
  /** How long to go on once all input is processed, for timers to fire. */
  readonly runFor?: Duration;
  /** Gets a line for every request, fault and log message. */
  readonly trace?: (line: string) => void;
}

export const OPTION_NAMES = ['input', 'check', 'deps', 'seeds', 'partitions', 'instances', 'runFor', 'trace'];
