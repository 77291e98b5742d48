import { ByteWriter } from '../bytes/byte-writer';
import type { OutgoingBatch } from '../log';
import { BatchWriter } from '../records/batch-writer';
import type { Destination } from './destination';

/** The records of one transaction, in batches by partition. */
export class OutgoingRecords {
  private readonly writers = new Map<Destination, BatchWriter[]>();
  private lastDestination: Destination | undefined;
  private lastWriters: BatchWriter[] = [];

  /** Each buffer starts at the size that it reached in the transaction before, which spares growing it by copies. */
  constructor(private readonly sizesBefore?: ReadonlyMap<Destination, readonly number[]>) {}

  writer(destination: Destination, partition: number): BatchWriter {
    if (destination !== this.lastDestination) {
      if (!this.writers.has(destination)) this.writers.set(destination, []);
      this.lastDestination = destination;
      this.lastWriters = this.writers.get(destination)!;
    }
    return (this.lastWriters[partition] ??= this.newWriter(destination, partition));
  }

  batches(): OutgoingBatch[] {
    return [...this.writers.values()].flat().flatMap((writer) => writer.finish());
  }

  /** An empty one for the next transaction. */
  successor(): OutgoingRecords {
    return new OutgoingRecords(
      new Map([...this.writers].map(([to, writers]) => [to, writers.map((writer) => writer.byteLength)])),
    );
  }

  private newWriter(destination: Destination, partition: number): BatchWriter {
    const capacity = Math.ceil(1.25 * (this.sizesBefore?.get(destination)?.[partition] ?? 0));
    return new BatchWriter(
      destination.name,
      partition,
      destination.maxBatchBytes,
      new ByteWriter(Math.max(capacity, 256)),
    );
  }
}
