import { viewOf } from '../bytes/byte-writer';

const WINDOW_BYTES = 16_384;
/** Above this, one native call for the value alone is as cheap. */
const LONGEST_VALUE = 1024;
/** Values in a row, each close behind the last, that show a batch is being read. */
const STREAK = 3;

/**
 * Cuts neighbouring values out of one string, which saves a native call for each. A result keeps the whole window
 * alive, so parse it and let it go.
 */
export class AsciiWindow {
  private source: Buffer | undefined;
  private sourceView: DataView | undefined;
  private lastEnd = 0;
  private streak = 0;
  private start = 0;
  private end = 0;
  /** The source from `start` to `end` with each byte's high bit cleared, as a string and as bytes. */
  private text = '';
  private readonly copy = Buffer.allocUnsafeSlow(WINDOW_BYTES);
  private readonly copyView = viewOf(this.copy);

  /** Undefined where the value is not ASCII, or where a window would not pay. */
  read(bytes: Buffer, start: number, end: number): string | undefined {
    if (bytes !== this.source) {
      this.source = bytes;
      this.sourceView = undefined;
      this.streak = this.end = 0;
    }
    const gap = start - this.lastEnd;
    this.lastEnd = end;
    if (end - start < 8 || end - start > LONGEST_VALUE) return undefined;
    if (start < this.start || end > this.end) {
      this.streak = gap >= 0 && gap < LONGEST_VALUE ? this.streak + 1 : 0;
      if (this.streak < STREAK) return undefined;
      this.moveTo(bytes, start);
    }
    return this.matches(start, end) ? this.text.substring(start - this.start, end - this.start) : undefined;
  }

  private moveTo(bytes: Buffer, start: number): void {
    this.sourceView ??= viewOf(bytes);
    this.start = start;
    this.end = Math.min(start + WINDOW_BYTES, bytes.length);
    this.text = bytes.toString('ascii', start, this.end);
    this.copy.write(this.text, 'latin1');
  }

  /** One comparison, eight bytes at a time, shows both that the value is ASCII and that its buffer was not reused. */
  private matches(start: number, end: number): boolean {
    const { copyView, start: shift } = this;
    const sourceView = this.sourceView!;
    const last = end - 8;
    for (let at = start; at < last; at += 8) {
      if (sourceView.getFloat64(at, true) !== copyView.getFloat64(at - shift, true)) return false;
    }
    return sourceView.getFloat64(last, true) === copyView.getFloat64(last - shift, true);
  }
}
