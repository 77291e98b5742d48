import { createHash } from 'node:crypto';
import type { PlannedRetries } from '../policies/plan-retries';
import { type Turn, WaitedInput, WaitingRecords } from '../policies/waiting-records';
import { FlowRecord, type Input, type SourcePartition } from '../records/stream-record';
import type { TaskState } from '../state/task-state';
import type { Cancel, Clock } from '../time/clock';
import type { ReceiveInput } from './pipeline';
import type { Processor } from './processor';
import type { Slice } from './slice';
import type { Failure, OpenInput, Stages } from './stages';
import type { TaskSpec } from './task-host';

export interface WaitingRoomSetting {
  readonly sources: TaskSpec['sources'];
  readonly state: TaskState;
  readonly stages: Stages;
  readonly slice: Slice;
  readonly clock: Clock;
  /** Sends an input through the pipeline. */
  readonly receive: ReceiveInput;
  readonly wake: () => void;
}

/** What an input fails with when an earlier one of its key has failed. */
const BEHIND = Symbol('behind');
const START: Turn = [0, ''];
const NEVER: Turn = [Infinity, ''];
const LONGEST_PLAIN_KEY = 64;

/**
 * The door of a task that has `retryLater`. It keeps back the records whose key has one waiting, and lets each key's
 * first one through when it is due. The store changes only as an input ends, so it commits with that input.
 */
export class WaitingRoom {
  private readonly records: WaitingRecords;
  private readonly framing: Map<SourcePartition, number>;
  /** The lines whose first record is in the pipeline. */
  private readonly underWay = new Set<string>();
  /** By line, the last open input that may yet join it. Later ones must not overtake it. */
  private readonly joining = new Map<string, Input>();
  /** Every turn before this one has been taken. */
  private floor = START;
  private alarm: { at: number; cancel: Cancel } | undefined;

  constructor(
    private readonly planned: PlannedRetries,
    private readonly setting: WaitingRoomSetting,
  ) {
    const { sources, state, stages } = setting;
    this.framing = new Map(sources.map(({ source, readBy }) => [source, readBy[0].codecs.key.framingBytes ?? 0]));
    this.records = new WaitingRecords(planned.stores, state, [...this.framing.keys()], (turn) => {
      const [at, line] = this.floor;
      if (turn[0] < at || (turn[0] === at && turn[1] < line)) this.floor = turn;
    });
    stages.onFailed = (open, failure) => this.holdFollowers(open, failure);
  }

  get size(): number {
    return this.records.size;
  }

  /** How many more records may wait. */
  get space(): number {
    return this.planned.maxWaiting - this.records.size;
  }

  readonly receive: ReceiveInput = (input) => {
    if (input instanceof WaitedInput) return this.retry(input);
    if (this.records.size === 0 && this.joining.size === 0) return this.setting.receive(input);
    const line = this.lineOf(input);
    if (!this.joining.has(line) && !this.records.has(line)) return this.setting.receive(input);
    this.joining.set(line, input);
    this.atEnd(input, () => this.wait(input, 0, 1));
  };

  /** Starts up to `limit` of the records that are due, and tells how many. */
  release(processor: Processor, limit: number, deadline: number): number {
    let count = 0;
    while (count < limit && this.mayRelease(processor)) {
      const now = this.setting.clock.now();
      if (now < this.floor[0] || (count > 0 && now > deadline)) break;
      const [at, line] = (this.floor = this.records.firstTurn(this.floor) ?? NEVER);
      if (now < at) break;
      this.floor = [at, `${line}\0`];
      if (this.underWay.has(line)) continue;
      count++;
      processor.run(this.records.readFirst(line), this.receive);
    }
    return count;
  }

  /** Sees to it that the task is woken for the next turn. If the processor is busy, it wakes the task itself. */
  arm(processor: Processor): void {
    const { clock, wake } = this.setting;
    const [at] = this.floor;
    if (at <= clock.now()) return this.mayRelease(processor) ? wake() : undefined;
    if (at >= (this.alarm?.at ?? Infinity)) return;
    this.close();
    const ring = (): void => {
      this.alarm = undefined;
      wake();
    };
    this.alarm = { at, cancel: clock.after(at - clock.now(), ring) };
  }

  /** Keeps a failed input whose turn it was not, and tells whether it did. */
  keepsInLine(input: Input, failure: Failure): boolean {
    if (input instanceof WaitedInput) return !this.records.isFirst(input);
    if (failure.error !== BEHIND && !this.records.has(this.lineOf(input))) return false;
    this.wait(input, 0, 1);
    return true;
  }

  wait(input: Input, delayMs: number, attempt = input.attempt + 1): void {
    const line = this.leave(input);
    const dueAt = this.setting.clock.now() + delayMs;
    if (input instanceof WaitedInput) this.records.postponeFirst(line, dueAt);
    else this.records.add(line, input, dueAt, attempt);
  }

  /** The input has passed or was given up, so its key's next one may go. */
  finish(input: Input): void {
    const line = this.leave(input);
    if (input instanceof WaitedInput) this.records.removeFirst(line, this.setting.clock.now());
  }

  /** The open inputs were undone, and come to the door again. */
  onRewind(): void {
    this.records.forget();
    this.underWay.clear();
    this.joining.clear();
    this.floor = START;
  }

  close(): void {
    this.alarm?.cancel();
    this.alarm = undefined;
  }

  private mayRelease(processor: Processor): boolean {
    return processor.hasRoom && processor.again.size === 0;
  }

  private retry(input: WaitedInput): void {
    // When a group runs again, the record before it may be back in the line.
    if (!this.records.isFirst(input)) return;
    this.underWay.add(input.line);
    this.setting.receive(input);
    this.atEnd(input, () => this.finish(input));
  }

  private leave(input: Input): string {
    const line = this.lineOf(input);
    if (this.joining.get(line) === input) this.joining.delete(line);
    if (input instanceof WaitedInput) {
      this.underWay.delete(line);
      this.setting.slice.hasFiredTimers = true;
    }
    return line;
  }

  /** A failure is dealt with only when all inputs before it are done. Meanwhile its key's later ones must make no calls. */
  private holdFollowers(failed: OpenInput, { node, error }: Failure): void {
    if (error === BEHIND || !node.onError?.retries || failed.input.keyLength < 0) return;
    const { stages } = this.setting;
    const line = this.lineOf(failed.input);
    let last: Input | undefined;
    for (let index = stages.open.size - 1, open; (open = stages.open.at(index)!) !== failed; index--) {
      if (open.input instanceof WaitedInput || this.lineOf(open.input) !== line) continue;
      last ??= open.input;
      stages.failInput(open, { node, error: BEHIND });
    }
    this.joining.set(line, last ?? failed.input);
  }

  /** Runs the effect as the input's last, unless the input fails. */
  private atEnd(input: Input, effect: () => void): void {
    const { stages } = this.setting;
    if (stages.failure) return;
    if (stages.stage === stages.depth) return effect();
    stages.carry(new FlowRecord(input, null, null, input.timestamp, undefined), () => this.atEnd(input, effect));
  }

  /** Names the line of an input's key. These names are stored, so the recipe must never change. */
  private lineOf({ source, offset, bytes, keyStart, keyLength }: Input): string {
    if (keyLength < 0) return `none ${source.topicId}@${offset}`;
    const [start, end] = [keyStart + Math.min(this.framing.get(source)!, keyLength), keyStart + keyLength];
    if (end - start <= LONGEST_PLAIN_KEY) return `key ${bytes.toString('latin1', start, end)}`;
    return `hash ${createHash('sha256').update(bytes.subarray(start, end)).digest('base64')}`;
  }
}
