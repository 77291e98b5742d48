import { partitionKey } from '../group/protocol';
import type { CommittedOffset } from '../log';
import type { Logger } from '../logger';
import type { Receive } from '../task/step';
import type { Task } from '../task/task';
import type { Clock } from '../time/clock';
import type { GraphNode } from '../topology/graph';

/** Brokers refuse more than half an hour by default. */
const LONGEST_SESSION_MS = 1_800_000;

/**
 * A handler that blocks the event loop also stops heartbeats and commits, so the process is evicted, and the same
 * record would evict each owner in turn for ever. After such a stall, the session is made longer than the stall, and
 * records go one at a time, with no transaction open, until the one that caused it is committed.
 */
export class StallGuard {
  /** Per partition, the offset from which records may go at full speed again. */
  private readonly cautionUpTo = new Map<string, number>();
  private longestStallMs = 0;
  private lastStallAt = 0;
  private lastTick: number;
  private lastCpu = process.cpuUsage();
  /** The inputs that were waiting for handlers at the last stall that used no processor time. */
  private suspects = new Set<string>();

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
    return this.cautionUpTo.size > 0;
  }

  isCautious(task: Task): boolean {
    return this.cautionUpTo.size > 0 && task.offsets.some((position) => this.cautionUpTo.has(partitionKey(position)));
  }

  afterSlice(task: Task, ms: number): void {
    if (!this.isStall(ms)) return;
    this.lastTick = this.clock.now();
    this.note(ms, [task], this.isCautious(task) ? undefined : `A step of task ${task.spec.id}`);
  }

  /** To be called about every second. Finds the stalls in what a handler does after an `await`. */
  tick(tasks: readonly Task[], intervalMs: number): void {
    const now = this.clock.now();
    const lateMs = now - this.lastTick - intervalMs;
    const cpu = process.cpuUsage();
    const busyMs = (cpu.user - this.lastCpu.user) / 1000;
    this.lastTick = now;
    this.lastCpu = cpu;
    if (this.isStall(lateMs)) this.judge(lateMs, busyMs, tasks);
    // The record may have gone to another instance, to come back when that one is evicted too.
    else if (this.longestStallMs > 0 && now - this.lastStallAt > 10 * this.sessionTimeoutMs) {
      this.longestStallMs = 0;
      this.cautionUpTo.clear();
      this.onSessionChange();
    }
  }

  onCommitted(offsets: readonly CommittedOffset[]): void {
    if (this.cautionUpTo.size === 0) return;
    for (const position of offsets) {
      if (position.offset >= (this.cautionUpTo.get(partitionKey(position)) ?? Infinity))
        this.cautionUpTo.delete(partitionKey(position));
    }
  }

  /** Times each step, to name the one that blocks. It costs too much to be on before the first stall. */
  get watchSteps(): ((node: GraphNode, receive: Receive) => Receive) | undefined {
    if (this.cautionUpTo.size === 0) return undefined;
    let blamedAt = -1;
    return (node, receive) => (record) => {
      if (this.cautionUpTo.size === 0) return receive(record);
      const began = this.clock.now();
      receive(record);
      const ms = this.clock.now() - began;
      // The steps before it return later, and took as long only because of it.
      if (!this.isStall(ms) || blamedAt > began) return;
      blamedAt = this.clock.now();
      this.warn(
        `Step "${node.label}", on offset ${record.offset} of topic "${record.topic}", partition ${record.partition},`,
        ms,
      );
    };
  }

  private judge(ms: number, busyMs: number, tasks: readonly Task[]): void {
    const waiting = tasks.filter((task) => task.waiting);
    const inputs = waiting.map((task) => `${task.spec.id}@${task.waiting!.input.offset}`);
    // A suspended process uses no processor time either, but it is not suspended twice on the same record.
    const isHandlers = busyMs > ms / 2 || inputs.some((input) => this.suspects.has(input));
    this.suspects = new Set(inputs);
    const steps = new Set(waiting.flatMap((task) => task.waiting!.steps));
    if (isHandlers && waiting.length > 0) this.note(ms, waiting, `Step "${[...steps].join('" or "')}"`);
  }

  private note(ms: number, tasks: readonly Task[], culprit: string | undefined): void {
    if (culprit) this.warn(culprit, ms);
    for (const { source, position } of tasks.flatMap((task) => task.readers)) {
      this.cautionUpTo.set(partitionKey(source), Math.max(position, this.cautionUpTo.get(partitionKey(source)) ?? 0));
    }
    this.lastStallAt = this.clock.now();
    if (ms < 1.25 * this.longestStallMs) return;
    this.longestStallMs = Math.ceil(ms);
    this.onSessionChange();
  }

  private isStall(ms: number): boolean {
    return ms > Math.min(this.usualSessionMs, 10_000) / 2;
  }

  private warn(culprit: string, ms: number): void {
    this.logger.warn(
      `${culprit} blocked the event loop for ${ms} ms, which also stops heartbeats and commits. ` +
        'Move such work to a worker thread, and await it in mapAsync.',
    );
  }
}
