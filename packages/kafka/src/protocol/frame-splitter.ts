import { LogError } from '@rxactly/core/log/index';

/** Above any real response, and below what the first bytes of a TLS or HTTP answer would spell. */
export const MAX_FRAME_BYTES = 256 * 2 ** 20;
const SIZE_BYTES = 4;
const CORRELATION_ID_BYTES = 4;

/** Cuts a stream into size-prefixed frames, copying each byte at most once. */
export class FrameSplitter {
  /** The start of a size that a chunk ended in. */
  private rest: Buffer | undefined;
  private frame: Buffer | undefined;
  private filled = 0;

  constructor(private readonly onFrame: (frame: Buffer) => void) {}

  push(received: Buffer): void {
    const chunk = this.rest ? Buffer.concat([this.rest, received]) : received;
    this.rest = undefined;
    for (let at = this.frame ? this.fill(this.frame, chunk, 0) : 0; at < chunk.length;) {
      if (chunk.length - at < SIZE_BYTES) {
        this.rest = chunk.subarray(at);
        return;
      }
      const size = chunk.readInt32BE(at);
      at += SIZE_BYTES;
      if (size < CORRELATION_ID_BYTES || size > MAX_FRAME_BYTES) {
        throw new LogError(
          'unexpected',
          'its answer is not in Kafka\'s protocol. Check the port and the "ssl" setting',
        );
      }
      if (at + size <= chunk.length) this.onFrame(chunk.subarray(at, (at += size)));
      else at = this.fill((this.frame = Buffer.allocUnsafeSlow(size)), chunk, at);
    }
  }

  private fill(frame: Buffer, chunk: Buffer, at: number): number {
    const copied = chunk.copy(frame, this.filled, at);
    this.filled += copied;
    if (this.filled === frame.length) {
      this.frame = undefined;
      this.filled = 0;
      this.onFrame(frame);
    }
    return at + copied;
  }
}
