import { partitionKey } from '../group/protocol';
import type { CommittedOffset } from '../log';
import type { Logger } from '../logger';
import { isAsync } from '../task/layout';
import type { Receive } from '../task/step';
import type { Task } from '../task/task';
import type { Clock } from '../time/clock';
import type { GraphNode } from '../topology/graph';
import { TRANSACTION_TIMEOUT_MS } from './platform';

export const TICK_MS = 1000;
/** A commit takes several turns of the event loop, so turns this long can add up to its timeout. */
const SLOW_TURN_MS = 500;
/** A task reads the clock at least this often, so a record that blocks is among the last so many of its slice. */
const NEAR_INPUTS = 64;
/** Brokers refuse more than half an hour by default. */
const LONGEST_SESSION_MS = 1_800_000;

/** The offsets of one partition that were at work during a stall. */
interface Span {
  readonly key: string;
  readonly from: number;
  readonly to: number;
}

interface Suspect extends Span {
  /** The task that met it first. Any other is doing it again. */
  readonly firstTask: Task;
  readonly isProven: boolean;
}

/**
 * A handler that blocks the event loop also stops heartbeats and commits, so its work is dropped, and the same record
 * would do that to each owner in turn for ever. After such a stall, the session is made longer than the stall, and
 * the records around it go one at a time, with no transaction open, until they are committed.
 *
 * A suspended process looks the same, but for two things: it uses no processor time, and it does not stall twice on
 * one record. Until one of them proves a handler's fault, nothing changes.
 */
export class StallGuard {
  private readonly suspects = new Map<string, Suspect>();
  /** What tasks were waiting for when the loop came back, if they ran before the tick that finds the stall. */
  private overtaken = new WeakMap<Task, Span[]>();
  private longestStallMs = 0;
  /** The slow turns since the last commit or quiet tick. */
  private blockedMs = 0;
  private lastSlowAt = 0;
  private lastTick: number;
  private lastCpu = process.cpuUsage();

  constructor(
    private readonly clock: Clock,
    private readonly logger: Logger,
    private readonly usualSessionMs: number,
    private readonly onSessionChange: () => void,
  ) {
    this.lastTick = clock.now();
  }

  get sessionTimeoutMs(): number {
    return Math.min(this.usualSessionMs + 2 * this.longestStallMs, LONGEST_SESSION_MS);
  }

  get isActive(): boolean {
    return this.suspects.size > 0;
  }

  isCautious(task: Task): boolean {
    return this.isActive && task.readers.some(({ source }) => this.holdsBack(task, partitionKey(source)));
  }

  /** Gives the most inputs that the slice may take, unless that is the usual number. */
  beforeSlice(task: Task): number | undefined {
    if (this.lateMs() > SLOW_TURN_MS && !this.overtaken.has(task)) this.overtaken.set(task, waitingSpans(task));
    if (!this.isCautious(task)) return undefined;
    if (task.waiting) return 0;
    const distances = task.readers.flatMap(({ source, position }) => {
      const suspect = this.holdsBack(task, partitionKey(source));
      return suspect ? [suspect.from - position] : [];
    });
    return Math.max(1, Math.min(...distances));
  }

  afterSlice(task: Task, ms: number): void {
    if (ms <= SLOW_TURN_MS) return;
    const spans = task.readers.map(({ source, position }) => ({
      key: partitionKey(source),
      from: position - NEAR_INPUTS,
      to: position,
    }));
    // On a second run, `watchSteps` has named the step.
    const isNamed = spans.some(({ key }) => (this.suspects.get(key)?.firstTask ?? task) !== task);
    if (this.judge(ms, new Map([[task, spans]])) && !isNamed) this.warn(`A step of task ${task.spec.id}`, ms);
    this.restartTick();
  }

  /** To be called every `TICK_MS`. Finds the stalls in what a handler does after an `await`. */
  tick(tasks: readonly Task[]): void {
    const ms = this.lateMs();
    const quietMs = this.clock.now() - this.lastSlowAt;
    if (ms > SLOW_TURN_MS) {
      const spans = tasks.map((task) => [task, this.overtaken.get(task) ?? waitingSpans(task)] as const);
      const waiting = new Map(spans.filter(([, { length }]) => length > 0));
      const steps = new Set([...waiting.keys()].flatMap(({ spec }) => spec.part.nodes.filter(isAsync)));
      const names = [...steps].map(({ label }) => `"${label}"`).join(' or ');
      if (this.judge(ms, waiting)) this.warn(`Step ${names}, or code that ran while it waited,`, ms);
    } else if (quietMs > 10 * this.sessionTimeoutMs) this.forget();
    else if (quietMs > TICK_MS) this.blockedMs = 0;
    this.restartTick();
  }

  onCommitted(offsets: readonly CommittedOffset[]): void {
    this.blockedMs = 0;
    if (!this.isActive) return;
    for (const position of offsets) {
      const key = partitionKey(position);
      if (position.offset >= (this.suspects.get(key)?.to ?? Infinity)) this.suspects.delete(key);
    }
  }

  /** Times each step, to name the one that blocks. It costs too much to be on before the first stall. */
  get watchSteps(): ((node: GraphNode, receive: Receive) => Receive) | undefined {
    if (!this.isActive) return undefined;
    let blamedAt = -1;
    return (node, receive) => (record) => {
      if (!this.isActive) return receive(record);
      const began = this.clock.now();
      receive(record);
      const ms = this.clock.now() - began;
      // The steps before it return later, and took as long only because of it.
      if (ms <= SLOW_TURN_MS || blamedAt > began) return;
      blamedAt = this.clock.now();
      const { offset, topic, partition } = record;
      this.warn(`Step "${node.label}", on offset ${offset} of topic "${topic}", partition ${partition},`, ms);
    };
  }

  private holdsBack(task: Task, key: string): Suspect | undefined {
    const suspect = this.suspects.get(key);
    return suspect?.isProven && suspect.firstTask !== task ? suspect : undefined;
  }

  /** Takes note of a slow turn, and tells whether a handler was to blame. */
  private judge(ms: number, atWork: ReadonlyMap<Task, readonly Span[]>): boolean {
    this.blockedMs += ms;
    this.lastSlowAt = this.clock.now();
    const { user, system } = process.cpuUsage(this.lastCpu);
    const wasBusy = this.isStall(ms) && (user + system) / 1000 > ms / 2;
    let isBlamed = false;
    for (const [task, spans] of atWork) {
      for (const { key, from, to } of spans) {
        const found = this.suspects.get(key);
        const earlier = found && from < found.to && found.from < to ? found : undefined;
        if (!earlier && !this.isStall(this.blockedMs)) continue;
        const isRepeat = earlier !== undefined && earlier.firstTask !== task;
        const isProven = wasBusy || isRepeat || earlier?.isProven === true;
        isBlamed ||= isProven;
        this.suspects.set(key, {
          key,
          from: Math.min(from, earlier?.from ?? from),
          // Where one record after another blocks, caution goes on for as long as they do.
          to: Math.max(isRepeat ? to + NEAR_INPUTS : to, earlier?.to ?? to),
          firstTask: earlier?.firstTask ?? task,
          isProven,
        });
      }
    }
    if (isBlamed && this.isStall(ms) && ms >= 1.25 * this.longestStallMs) {
      this.longestStallMs = Math.ceil(ms);
      this.onSessionChange();
    }
    return isBlamed;
  }

  /** Not at once: the record may have gone to another instance, to come back when that one is evicted too. */
  private forget(): void {
    this.suspects.clear();
    if (this.longestStallMs === 0) return;
    this.longestStallMs = 0;
    this.onSessionChange();
  }

  private lateMs(): number {
    return this.clock.now() - this.lastTick - TICK_MS;
  }

  private restartTick(): void {
    this.lastTick = this.clock.now();
    this.lastCpu = process.cpuUsage();
    this.overtaken = new WeakMap();
  }

  private isStall(ms: number): boolean {
    return ms > Math.min(this.usualSessionMs, TRANSACTION_TIMEOUT_MS) / 2;
  }

  private warn(culprit: string, ms: number): void {
    this.logger.warn(
      `${culprit} blocked the event loop for ${ms} ms, which also stops heartbeats and commits. ` +
        'Move such work to a worker thread, and await it in mapAsync.',
    );
  }
}

function waitingSpans({ waiting, readers, offsets }: Task): Span[] {
  if (!waiting) return [];
  return readers.map(({ source, position }, index) => ({
    key: partitionKey(source),
    from: offsets[index].offset,
    to: position,
  }));
}
