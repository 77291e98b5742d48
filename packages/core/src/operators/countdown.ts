import type { KeyedRecord } from '../records/stream-record';
import type { Timers, TimersDefinition } from '../timers/timers';
import type { StepContext } from './define-operator';

type Owner<K> = KeyedRecord<K, unknown>;

const ID = 0;

/** One wall timer per key, of a fixed length. */
export class Countdown<K> {
  private readonly timers: Timers;

  constructor(
    context: StepContext,
    definition: TimersDefinition,
    private readonly ms: number,
    private readonly onEnd: (cause: Owner<K>) => void,
  ) {
    this.timers = context.timers<K>(definition, onEnd);
  }

  start(owner: Owner<K>): void {
    this.timers.set(owner, ID, this.timers.now() + this.ms);
  }

  cancel(owner: Owner<K>): void {
    this.timers.cancel(owner, ID);
  }

  /**
   * Ends the key's countdown if its time is up, and tells whether one runs after that. A timer waits for the backlog,
   * during which a buffer would grow without bound and a throttle would let nothing through.
   */
  catchUp(record: Owner<K>): boolean {
    const at = this.timers.dueAt(record, ID);
    if (at === undefined || at > this.timers.now()) return at !== undefined;
    this.cancel(record);
    this.onEnd(record);
    return this.timers.dueAt(record, ID) !== undefined;
  }
}
