import { ByteWriter } from '../bytes/byte-writer';
import type { OutgoingBatch } from '../log';
import { BatchWriter } from '../records/batch-writer';
import type { Destination } from './destination';

/** The records of one transaction, in batches by partition. */
export class OutgoingRecords {
  private readonly writers = new Map<Destination, BatchWriter[]>();
  private lastDestination: Destination | undefined;
  private lastWriters: BatchWriter[] = [];

  constructor(private readonly spare = new Map<Destination, (ByteWriter | undefined)[]>()) {}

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

  /**
   * An empty one that writes to the same buffers, for when the broker has answered. Fresh ones would each count towards
   * V8's next full collection. A buffer that was mostly unused is let go.
   */
  recycled(): OutgoingRecords {
    const reusable = ({ out }: BatchWriter): ByteWriter | undefined =>
      8 * out.length >= out.bytes.length ? out : undefined;
    return new OutgoingRecords(new Map([...this.writers].map(([to, writers]) => [to, writers.map(reusable)])));
  }

  private newWriter(destination: Destination, partition: number): BatchWriter {
    const out = this.spare.get(destination)?.[partition] ?? new ByteWriter();
    out.length = 0;
    return new BatchWriter(destination.name, partition, destination.maxBatchBytes, out);
  }
}
