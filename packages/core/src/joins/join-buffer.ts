import type { StepContext } from '../operators/define-operator';
import type { RecordKey } from '../records/record-key';
import type { StreamRecord } from '../records/stream-record';
import { store, type Store, type StoreDefinition } from '../state/store';
import type { Side } from './sides';

type AnyRecord = StreamRecord<unknown, unknown>;

export interface Buffered {
  readonly time: number;
  readonly id: number;
  readonly value: unknown;
}

/** The last id that was given out, and each side's latest time. */
type Marks = [id: number, leftTime: number, rightTime: number];

type Definitions = readonly [StoreDefinition<unknown>, StoreDefinition<true>, StoreDefinition<Marks>];

/** More than one, so that removal catches up after a jump in time, yet no record pays for all of it. */
const REMOVED_AT_ONCE = 32;

export function bufferStores(name: string): Definitions {
  return [store({ name, section: 'records' }), store({ name, section: 'ages' }), store({ name, section: 'marks' })];
}

/** The records of both sides of a join that may still find a partner: by key and time, and by time alone. */
export class JoinBuffer {
  private readonly records: Store<unknown>;
  private readonly ages: Store<true>;
  private readonly marks: Store<Marks>;

  /** A record is kept until its own side's time is this far past it. */
  constructor(
    context: StepContext,
    [records, ages, marks]: Definitions,
    private readonly keptMs: readonly [left: number, right: number],
  ) {
    this.records = context.store(records);
    this.ages = context.store(ages);
    this.marks = context.store(marks);
  }

  /**
   * Moves the side's time on to `time`, and keeps the record unless it is too old or a tombstone. Gives its id, and
   * the time of the oldest record that each side still has.
   */
  add(side: Side, record: AnyRecord, time: number): { id: number; oldest: readonly number[] } {
    const marks = this.marks.get(0) ?? [0, -1, -1];
    const id = ++marks[0];
    marks[1 + side] = Math.max(marks[1 + side], time);
    this.marks.set(0, marks);
    const oldest = this.keptMs.map((ms, index) => marks[1 + index] - ms + 1);
    this.removeBefore(side, oldest[side]);
    const { timestamp, value } = record;
    if (value !== null && timestamp >= oldest[side]) {
      this.records.set([record, side, timestamp, id], value);
      this.ages.set([side, timestamp, id, record], true);
    }
    return { id, oldest };
  }

  /** The side's records of this record's key, oldest first. Both times are included. */
  between(side: Side, record: AnyRecord, from: number, to: number): Buffered[] {
    if (from > to) return [];
    return this.records
      .range({ prefix: [record, side], from, to: to + 1 })
      .map(({ key: [time, id], value }) => ({ time: time as number, id: id as number, value }));
  }

  private removeBefore(side: Side, time: number): void {
    for (const { key } of this.ages.range({ prefix: side, to: time, limit: REMOVED_AT_ONCE })) {
      const [timestamp, id, recordKey] = key as [number, number, RecordKey];
      this.records.delete([recordKey, side, timestamp, id]);
      this.ages.delete([side, timestamp, id, recordKey]);
    }
  }
}
