import type { Codec } from '../codecs/codec';
import type { Chunk } from '../log';
import { RecordCursor } from './record-cursor';
import { Input, type SourcePartition } from './stream-record';

/** Small enough for the processor's cache, and to be garbage before the next collection. */
const RUN_BYTES = 12_288;

/** Makes inputs of a chunk's records, in runs of neighbours that a codec can decode in one go. */
export class InputRuns {
  private readonly cursor: RecordCursor;
  private hasRecord: boolean;

  constructor(
    private readonly source: SourcePartition,
    private readonly chunk: Chunk,
    fromOffset: number,
    private readonly valueCodec: Codec<unknown> | undefined,
  ) {
    this.cursor = new RecordCursor(chunk.batches, fromOffset, source);
    this.hasRecord = this.cursor.next();
  }

  /** Empty at the end. */
  next(): Input[] {
    const run: Input[] = [];
    if (!this.hasRecord) {
      this.chunk.release?.();
      return run;
    }
    const { source, cursor: at } = this;
    const { bytes: fetched, keyStart: start } = at;
    const end = Math.max(at.recordEnd, Math.min(start + RUN_BYTES, fetched.length));
    // A user may keep a record for any time, so it cannot point into bytes that the log will write over.
    const bytes = this.chunk.release ? Buffer.allocUnsafeSlow(end - start) : fetched;
    const shift = bytes === fetched ? 0 : start;
    if (bytes !== fetched) fetched.copy(bytes, 0, start, end);
    do {
      const { offset, timestamp, keyStart, keyLength, valueStart, valueLength, headersStart, recordEnd } = at;
      run.push(
        new Input(
          source,
          offset,
          timestamp,
          bytes,
          keyStart - shift,
          keyLength,
          valueStart - shift,
          valueLength,
          headersStart - shift,
          recordEnd - shift,
        ),
      );
      this.hasRecord = at.next();
    } while (this.hasRecord && at.bytes === fetched && at.keyStart >= start && at.recordEnd <= end);
    const values = run.length > 1 ? this.valueCodec?.decodeMany?.(bytes, run) : undefined;
    if (values) for (let index = 0; index < run.length; index++) run[index].decoded = values[index];
    return run;
  }
}
