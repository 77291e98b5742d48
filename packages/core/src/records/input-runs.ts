import type { Codec } from '../codecs/codec';
import type { RecordCursor } from './record-cursor';
import { Input, type SourcePartition } from './stream-record';

/** Small enough for the processor's cache, and to be garbage before the next collection. */
const RUN_RECORDS = 64;
const RUN_BYTES = 16_384;

/** Makes inputs of fetched records, in runs of neighbours that a codec can decode in one go. */
export class InputRuns {
  private hasRecord: boolean;

  constructor(
    private readonly source: SourcePartition,
    private readonly cursor: RecordCursor,
    private readonly valueCodec: Codec<unknown> | undefined,
  ) {
    this.hasRecord = cursor.next();
  }

  /** Empty at the end. */
  next(): Input[] {
    const { source, cursor: at } = this;
    const { bytes } = at;
    const limit = at.keyStart + RUN_BYTES;
    const run: Input[] = [];
    while (
      this.hasRecord &&
      at.bytes === bytes &&
      run.length < RUN_RECORDS &&
      (at.recordEnd <= limit || run.length === 0)
    ) {
      run.push(
        new Input(
          source,
          at.offset,
          at.timestamp,
          bytes,
          at.keyStart,
          at.keyLength,
          at.valueStart,
          at.valueLength,
          at.headersStart,
          at.recordEnd,
        ),
      );
      this.hasRecord = at.next();
    }
    const values = run.length > 1 ? this.valueCodec?.decodeMany?.(bytes, run) : undefined;
    if (values) for (let index = 0; index < run.length; index++) run[index].decoded = values[index];
    return run;
  }
}
