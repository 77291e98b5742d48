import type { Position } from '../log';
import type { FlowRecord, Input } from '../records/stream-record';
import { Fifo } from '../task/fifo';
import type { OutboxRecord } from './external';

/** What is left of an input that failed. */
export class Letter {
  constructor(
    readonly input: Input,
    readonly record: OutboxRecord,
  ) {}
}

export type Effect = FlowRecord | Letter;

/** The oldest effects, of whole inputs, and where the partitions stand after them. */
export interface Cut {
  readonly effects: readonly Effect[];
  readonly to: readonly number[];
}

const BATCH_BYTES = 4 << 20;

/** What a task has finished and its database does not have yet. To a slice, it stands in for state. */
export class Backlog {
  private readonly effects = new Fifo<Effect>();
  private readonly staged: Effect[] = [];
  private saved = 0;
  private bytes = 0;

  /** `ends` are where the partitions stand after all finished effects. */
  constructor(public ends: readonly Position[]) {}

  /** How many more inputs to take, so that the next batch is ready when this one is written. */
  roomFor(batchSize: number): number {
    return this.bytes > 2 * BATCH_BYTES ? 0 : Math.max(0, 2 * batchSize - this.effects.size);
  }

  get oldest(): Input | undefined {
    return this.effects.at(0)?.input;
  }

  stage(effect: Effect): void {
    this.staged.push(effect);
  }

  savepoint(): void {
    this.saved = this.staged.length;
  }

  rollBackToSavepoint(): void {
    this.staged.length = this.saved;
  }

  finishSlice(ends: readonly Position[]): void {
    for (const effect of this.staged) {
      this.effects.push(effect);
      this.bytes += bytesOf(effect);
    }
    this.staged.length = this.saved = 0;
    this.ends = ends;
  }

  cut(from: readonly Position[], limit: number): Cut {
    const effects: Effect[] = [];
    const to = from.map(({ offset }) => offset);
    let bytes = 0;
    for (let effect, last; (effect = this.effects.at(effects.length)); last = effect.input) {
      if (effect.input !== last && (effects.length >= limit || bytes >= BATCH_BYTES)) return { effects, to };
      effects.push(effect);
      bytes += bytesOf(effect);
      to[this.indexOf(effect.input)] = effect.input.offset + 1;
    }
    return { effects, to: this.ends.map(({ offset }) => offset) };
  }

  /** The offsets must be the `to` of a cut. */
  removeBelow(offsets: readonly number[]): void {
    for (let input; (input = this.oldest) && input.offset < offsets[this.indexOf(input)];)
      this.bytes -= bytesOf(this.effects.shift()!);
  }

  private indexOf({ source }: Input): number {
    return this.ends.length === 1 ? 0 : this.ends.findIndex(({ topic }) => topic === source.topic);
  }
}

function bytesOf({ input }: Effect): number {
  return input.headersEnd - input.keyStart;
}
