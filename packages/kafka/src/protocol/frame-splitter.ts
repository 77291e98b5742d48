import { borrowBuffer } from '@rxactly/core/bytes/buffer-pool';
import { LogError } from '@rxactly/core/log/index';

/** Above any real response, and below what the first bytes of a TLS or HTTP answer would spell. */
export const MAX_FRAME_BYTES = 256 * 2 ** 20;
const SIZE_BYTES = 4;
const CORRELATION_ID_BYTES = 4;
const SCRATCH_BYTES = 16 * 1024;

/** Cuts a stream into size-prefixed frames. Each frame gets a buffer of its own. */
export class FrameSplitter {
  private readonly size = Buffer.alloc(SIZE_BYTES);
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  /** What is being filled: the size, or the frame after it. */
  private target: Buffer = this.size;
  private filled = 0;

  constructor(private readonly onFrame: (frame: Buffer) => void) {}

  /** Where a socket should put its next bytes. Those of a large frame then land in place, and are never copied. */
  nextBuffer(): Buffer {
    return this.target === this.size ? this.scratch : this.target.subarray(this.filled);
  }

  /** After a socket has put that many bytes in `nextBuffer`. */
  received(count: number): void {
    if (this.target === this.size) this.push(this.scratch.subarray(0, count));
    else this.advance(count);
  }

  /** For a socket that brings its own buffers. */
  push(chunk: Buffer): void {
    for (let at = 0; at < chunk.length;) {
      const copied = chunk.copy(this.target, this.filled, at);
      at += copied;
      this.advance(copied);
    }
  }

  private advance(count: number): void {
    const { target } = this;
    if ((this.filled += count) < target.length) return;
    this.filled = 0;
    if (target !== this.size) {
      this.target = this.size;
      return this.onFrame(target);
    }
    const size = target.readInt32BE(0);
    if (size < CORRELATION_ID_BYTES || size > MAX_FRAME_BYTES) {
      throw new LogError('unexpected', 'its answer is not in Kafka\'s protocol. Check the port and the "ssl" setting');
    }
    this.target = borrowBuffer(size);
  }
}
