import { type Chunk, type FetchedBatch, LogError, type OffsetQuery, type TopicPartition } from '../log';
import { RecordCursor } from '../records/record-cursor';
import { Changes } from './changes';

const CHUNK_BYTES = 1 << 20;
/** A broker knows a resent batch only if it is among a producer's last five. */
const REMEMBERED_BATCHES = 5;

export type Outcome = 'commit' | 'abort';

export interface ProducerEpoch {
  readonly producerId: number;
  readonly epoch: number;
}

/** A batch, or else a marker or what compaction left of a batch. */
export interface Entry {
  readonly nextOffset: number;
  batch?: FetchedBatch;
  /** Shared by the batches of one transaction. It has no outcome until the marker is here. */
  readonly transaction?: { outcome?: Outcome };
}

interface ProducerState {
  readonly epoch: number;
  nextSequence: number;
  readonly recent: { sequence: number; baseOffset: number }[];
}

export type NewBatch = Omit<FetchedBatch, 'baseOffset'>;

/** One partition's log. */
export class Partition implements TopicPartition {
  readonly changes = new Changes();
  readonly entries: Entry[] = [];
  startOffset = 0;
  endOffset = 0;
  private readonly producers = new Map<number, ProducerState>();
  /** By producer id, and so in the order of their first offsets. */
  private readonly open = new Map<number, { readonly firstOffset: number; outcome?: Outcome }>();

  constructor(
    readonly topic: string,
    readonly partition: number,
  ) {}

  get stableOffset(): number {
    for (const { firstOffset } of this.open.values()) return Math.max(firstOffset, this.startOffset);
    return this.endOffset;
  }

  /** Gives the base offset. */
  append(batch: NewBatch, transaction?: Entry['transaction']): number {
    const baseOffset = this.endOffset;
    this.endOffset += batch.count;
    this.entries.push({ nextOffset: this.endOffset, batch: { ...batch, baseOffset }, transaction });
    this.changes.announce();
    return baseOffset;
  }

  appendInTransaction(batch: NewBatch, { producerId, epoch }: ProducerEpoch, sequence: number): number {
    let producer = this.producers.get(producerId);
    if (producer?.epoch !== epoch) this.producers.set(producerId, (producer = { epoch, nextSequence: 0, recent: [] }));
    const original = producer.recent.find((recent) => recent.sequence === sequence);
    if (original) return original.baseOffset;
    if (sequence !== producer.nextSequence) throw this.error('fenced', 'got a batch out of sequence', 45);
    producer.nextSequence += batch.count;
    if (producer.recent.push({ sequence, baseOffset: this.endOffset }) > REMEMBERED_BATCHES) producer.recent.shift();
    if (!this.open.has(producerId)) this.open.set(producerId, { firstOffset: this.endOffset });
    return this.append(batch, this.open.get(producerId));
  }

  /** True while the producer has data here that awaits its marker, at this epoch. */
  isOpenFor({ producerId, epoch }: ProducerEpoch): boolean {
    return this.open.has(producerId) && this.producers.get(producerId)?.epoch === epoch;
  }

  writeMarker(producerId: number, outcome: Outcome): void {
    const transaction = this.open.get(producerId);
    if (transaction) transaction.outcome = outcome;
    this.open.delete(producerId);
    this.entries.push({ nextOffset: ++this.endOffset });
    this.changes.announce();
  }

  read(offset: number, maxBatches = Infinity, maxBytes = CHUNK_BYTES): Chunk {
    const { entries, startOffset, stableOffset, endOffset } = this;
    if (offset < startOffset || offset > endOffset) {
      throw this.error('out-of-range', `runs from offset ${startOffset} to ${endOffset}, and has no ${offset}`, 1);
    }
    const batches: FetchedBatch[] = [];
    let nextOffset = offset;
    const first = this.indexOf(offset);
    for (let index = first, bytes = 0; nextOffset < stableOffset && index - first < maxBatches; index++) {
      const { batch, transaction } = entries[index];
      if (batch && transaction?.outcome !== 'abort') {
        bytes += batch.end - batch.start;
        if (bytes > maxBytes && batches.length > 0) break;
        batches.push(batch);
      }
      nextOffset = entries[index].nextOffset;
    }
    return { batches, nextOffset, leaderEpoch: nextOffset > offset ? 0 : -1, stableOffset, endOffset };
  }

  offsetAt(query: OffsetQuery): number {
    if (query === 'earliest') return this.startOffset;
    if (query === 'end') return this.endOffset;
    if (query === 'stable') return this.stableOffset;
    // Kafka's time index does not know which records were aborted.
    const batches = this.entries.flatMap(({ batch }) => (batch && batch.maxTimestamp >= query.time ? batch : []));
    for (const at = new RecordCursor(batches, this.startOffset); at.next();) {
      if (at.timestamp >= query.time) return Math.min(at.offset, this.stableOffset);
    }
    return this.stableOffset;
  }

  deleteBefore(offset: number): void {
    if (offset > this.endOffset) throw this.error('out-of-range', `ends at ${this.endOffset}, before ${offset}`, 1);
    this.startOffset = Math.max(this.startOffset, offset);
    this.entries.splice(0, this.indexOf(this.startOffset));
    this.changes.announce();
  }

  error(kind: LogError['kind'], what: string, code: number): LogError {
    const { topic, partition } = this;
    return new LogError(kind, `Partition ${partition} of topic "${topic}" ${what}.`, { code, topic, partition });
  }

  /** Of the first entry that ends after the offset. */
  private indexOf(offset: number): number {
    let low = 0;
    for (let high = this.entries.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.entries[middle].nextOffset > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
