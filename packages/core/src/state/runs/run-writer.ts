import { ByteWriter, writeVarint } from '../../bytes/byte-writer';
import type { Clock } from '../../time/clock';
import type { PageChange } from '../disk';
import { sharedBytes, Span } from '../keys/span';
import { type Catalog, segmentIdsOf, type StoredSegment } from './catalog';
import { blockPage, BLOCKS_PER_SEGMENT, CHECKSUM_BYTES, FIRST_SUMMARY_PAGE, pageOf } from './pages';
import { Run } from './run';
import { summarise } from './summary';

/** With LMDB's own header, a block then fills one page of its file. */
const BLOCK_BYTES = 4096 - 24 - CHECKSUM_BYTES;
const ENTRY_HEADER_BYTES = 3 + 3 + 5;
const BYTES_PER_TURN = 1 << 19;
const BYTES_PER_WRITE = 1 << 22;

export function nextTurn(clock: Clock): Promise<void> {
  return new Promise((resolve) => clock.soon(resolve));
}

/** Takes entries in key order. The run counts for nothing until a manifest names it. */
export class RunWriter {
  private readonly block = new ByteWriter();
  private readonly lastKey = new ByteWriter(32);
  private readonly segments: StoredSegment[] = [];
  private blocks: PageChange[] = [];
  private segmentId = 0;
  private firstKeys: string[] = [];
  private hashes: number[] = [];
  private unwritten: PageChange[] = [];
  private writing: Promise<void> = Promise.resolve();
  private entries = 0;
  private deletions = 0;
  private bytes = 0;
  private bytesAtPause = 0;
  private bytesAtWrite = 0;

  constructor(
    private readonly catalog: Catalog,
    private readonly clock: Clock,
  ) {}

  get needsPause(): boolean {
    return this.bytes - this.bytesAtPause > BYTES_PER_TURN;
  }

  reserve(bytes: number): void {
    this.block.reserve(Math.min(bytes, BLOCK_BYTES));
  }

  add(key: Span, value: Span): void {
    const { block, lastKey } = this;
    const size = ENTRY_HEADER_BYTES + key.length + value.length;
    let shared = sharedBytes(lastKey.view, 0, key.view, key.start, Math.min(lastKey.length, key.length));
    if (block.length + size - shared > BLOCK_BYTES) this.closeBlock();
    if (block.length === 0) {
      if (this.firstKeys.length === 0) this.segmentId = this.catalog.newSegment();
      this.firstKeys.push(key.toText());
      shared = 0;
    }
    block.reserve(size);
    let to = writeVarint(block.bytes, block.length, shared);
    to = writeVarint(block.bytes, to, key.length - shared);
    block.length = writeVarint(block.bytes, to, value.length);
    key.writeTo(block, shared);
    value.writeTo(block);
    lastKey.length = shared;
    key.writeTo(lastKey, shared);
    this.hashes.push(key.hash());
    this.entries++;
    if (value.length < 0) this.deletions++;
  }

  /** Lets the tasks have their turn, and the disk keep up. */
  async pause(): Promise<void> {
    this.bytesAtPause = this.bytes;
    if (this.bytes - this.bytesAtWrite > BYTES_PER_WRITE) await this.write();
    await nextTurn(this.clock);
  }

  async finish(): Promise<Run | undefined> {
    if (this.entries === 0) return undefined;
    this.closeBlock();
    this.closeSegment();
    await this.write();
    await this.writing;
    const { segments, entries, deletions, bytes } = this;
    const lastKey = new Span().point(this.lastKey, 0, this.lastKey.length).toText();
    return new Run({ segments, lastKey, entries, deletions, bytes }, this.catalog);
  }

  async abandon(): Promise<void> {
    await this.writing;
    await this.catalog.removeSegments(segmentIdsOf([{ segments: this.segments }]));
  }

  private async write(): Promise<void> {
    await this.writing;
    this.writing = this.catalog.disk.write(this.unwritten);
    this.writing.catch(() => undefined); // The next call awaits it.
    this.unwritten = [];
    this.bytesAtWrite = this.bytes;
  }

  private closeBlock(): void {
    if (this.block.length === 0) return;
    this.blocks.push(pageOf(blockPage(this.segmentId, this.blocks.length), this.block));
    this.bytes += this.block.length;
    this.block.length = 0;
    if (this.blocks.length === BLOCKS_PER_SEGMENT) this.closeSegment();
  }

  /** Blocks are written with their summary, by which those that a crash leaves behind are found. */
  private closeSegment(): void {
    const { blocks, firstKeys, segmentId: id } = this;
    if (blocks.length === 0) return;
    this.unwritten.push(pageOf(FIRST_SUMMARY_PAGE + id, summarise(firstKeys, this.hashes)), ...blocks);
    this.segments.push({ id, blocks: blocks.length, firstKey: firstKeys[0] });
    this.blocks = [];
    this.firstKeys = [];
    this.hashes = [];
  }
}
