import { ByteReader } from '../../bytes/byte-reader';
import { ByteWriter } from '../../bytes/byte-writer';
import { compareBytes, sharedBytes, Span } from '../keys/span';
import { blockPage, readPage } from './pages';
import type { Run } from './run';
import { lastBelow } from './summary';

/** Walks one run, holding one block. Each move tells whether it found an entry. */
export class RunCursor extends ByteReader {
  readonly key = new Span();
  readonly value = new Span();
  private readonly content = new ByteWriter(0);
  private readonly keyBytes = new ByteWriter(32);
  private readonly suffix = new Span();
  private segment = -1;
  private block = -1;
  /** The last search in this block: its target, where it stopped, and how much of it the key before there matches. */
  private readonly sought = new ByteWriter(32);
  private soughtPosition = 0;
  private soughtMatched = 0;

  constructor(private readonly run: Run) {
    super(Buffer.alloc(0));
  }

  /** To the first key at or after the target. */
  seek(target: Span): boolean {
    if (this.run.lastKey.compare(target) < 0) return false;
    if (!this.enterBlockOf(target, true)) this.enter(0, 0);
    else {
      this.skipKeysBelow(target);
      // The entry here shares its beginning with the target, as well as with the key before it.
      this.keyBytes.length = 0;
      target.writeTo(this.keyBytes);
    }
    return this.next();
  }

  /** To the last key before the target, which may be this cursor's own key. */
  seekBelow(target: Span): boolean {
    if (!this.enterBlockOf(target, false)) return false;
    this.skipKeysBelow(target);
    const end = this.position;
    for (this.position = 0; this.position < end;) this.next();
    return true;
  }

  next(): boolean {
    if (this.position >= this.content.length) {
      const { segments } = this.run.stored;
      if (this.block + 1 < segments[this.segment].blocks) this.enter(this.segment, this.block + 1);
      else if (this.segment + 1 < segments.length) this.enter(this.segment + 1, 0);
      else return false;
    }
    const { keyBytes, content } = this;
    keyBytes.length = this.varint();
    const suffixLength = this.varint();
    const valueLength = this.varint();
    this.suffix.point(content, this.position, suffixLength).writeTo(keyBytes);
    this.key.point(keyBytes, 0, keyBytes.length);
    this.value.point(content, this.position + suffixLength, valueLength);
    this.position += valueLength < 0 ? suffixLength : suffixLength + valueLength;
    return true;
  }

  private enterBlockOf(target: Span, orEqual: boolean): boolean {
    const segment = this.run.segments.find(target, orEqual);
    if (segment >= 0) this.enter(segment, lastBelow(this.run.summary(segment).view, target, orEqual));
    return segment >= 0;
  }

  private enter(segment: number, block: number): void {
    this.position = 0;
    if (segment === this.segment && block === this.block) return;
    this.segment = -1;
    this.soughtPosition = 0;
    readPage(this.run.catalog.disk, blockPage(this.run.stored.segments[segment].id, block), this.content);
    this.bytes = this.content.bytes;
    this.segment = segment;
    this.block = block;
  }

  /** Builds no key: one that shares more with the key before it than the target does is below the target too. */
  private skipKeysBelow(target: Span): void {
    const { view, length: end } = this.content;
    let matched = this.resume(target);
    while (this.position < end) {
      const entryStart = this.position;
      const shared = this.varint();
      const suffixLength = this.varint();
      const valueLength = this.varint();
      let isBelow = shared > matched;
      if (shared === matched) {
        const most = Math.min(suffixLength, target.length - matched);
        const same = sharedBytes(view, this.position, target.view, target.start + matched, most);
        isBelow =
          same === most
            ? matched + same < target.length
            : view.getUint8(this.position + same) < target.bytes[target.start + matched + same];
        if (isBelow) matched += same;
      }
      if (!isBelow) {
        this.position = entryStart;
        break;
      }
      this.position += valueLength < 0 ? suffixLength : suffixLength + valueLength;
    }
    this.sought.length = 0;
    target.writeTo(this.sought);
    this.soughtPosition = this.position;
    this.soughtMatched = matched;
  }

  /** The head of a queue is sought again and again, each time a little further on. Gives the bytes matched so far. */
  private resume(target: Span): number {
    const { view, length } = this.sought;
    if (this.soughtPosition === 0 || compareBytes(view, 0, length, target.view, target.start, target.length) > 0)
      return 0;
    this.position = this.soughtPosition;
    return sharedBytes(view, 0, target.view, target.start, Math.min(this.soughtMatched, target.length));
  }
}
