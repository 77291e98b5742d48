import { ByteWriter } from '../../bytes/byte-writer';
import { compareBytes, type Span } from '../keys/span';

const FILTER_BITS_PER_KEY = 16;
const CELL_BYTES = 8;

/** Keys in order, packed: their count, where each begins and the last ends, and then their bytes. */
export function packKeys(keys: readonly string[]): ByteWriter {
  let end = 4 * (keys.length + 2);
  const out = new ByteWriter(keys.reduce((sum, key) => sum + key.length, end));
  out.view.setInt32(0, keys.length, true);
  out.view.setInt32(4, end, true);
  keys.forEach((key, index) => {
    end += out.bytes.write(key, end, 'latin1');
    out.view.setInt32(8 + 4 * index, end, true);
  });
  out.length = end;
  return out;
}

/** The index of the last packed key below `key`, or at it if `orEqual`. -1 if there is none. */
export function lastBelow(packed: DataView, key: Span, orEqual: boolean): number {
  const limit = orEqual ? 1 : 0;
  let low = 0;
  for (let high = packed.getInt32(0, true); low < high;) {
    const middle = (low + high) >> 1;
    const start = packed.getInt32(4 + 4 * middle, true);
    const length = packed.getInt32(8 + 4 * middle, true) - start;
    if (compareBytes(packed, start, length, key.view, key.start, key.length) < limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** What is known of a segment without reading it: the first key of each block, packed, then a Bloom filter. */
export function summarise(firstKeys: readonly string[], hashes: readonly number[]): ByteWriter {
  const out = packKeys(firstKeys);
  const cells = Math.ceil((hashes.length * FILTER_BITS_PER_KEY) / (8 * CELL_BYTES));
  const start = out.length;
  out.reserve(cells * CELL_BYTES);
  out.bytes.fill(0, start, (out.length += cells * CELL_BYTES));
  const { view } = out;
  for (let index = 0; index < hashes.length; index++) {
    const hash = hashes[index];
    const at = start + cellOf(hash, cells);
    view.setInt32(at, view.getInt32(at, true) | bitsOf(hash, 0x9e3779b1), true);
    view.setInt32(at + 4, view.getInt32(at + 4, true) | bitsOf(hash, 0xc2b2ae35), true);
  }
  return out;
}

export class Summary {
  readonly view: DataView;
  readonly byteLength: number;
  private readonly filterStart: number;
  private readonly cells: number;

  constructor({ view, length }: ByteWriter) {
    this.view = view;
    this.byteLength = length;
    this.filterStart = view.getInt32(4 + 4 * view.getInt32(0, true), true);
    this.cells = (length - this.filterStart) / CELL_BYTES;
  }

  mayHold(hash: number): boolean {
    const { view } = this;
    const at = this.filterStart + cellOf(hash, this.cells);
    const low = bitsOf(hash, 0x9e3779b1);
    const high = bitsOf(hash, 0xc2b2ae35);
    return (view.getInt32(at, true) & low) === low && (view.getInt32(at + 4, true) & high) === high;
  }
}

/** All of a key's bits lie in one cell, so that a test costs one cache miss. */
function cellOf(hash: number, cells: number): number {
  return ((hash >>> 1) % cells) * CELL_BYTES;
}

function bitsOf(hash: number, multiplier: number): number {
  const mixed = Math.imul(hash, multiplier);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));
}
