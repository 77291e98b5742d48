import type { ByteWriter } from '../bytes/byte-writer';

/** For each number below 1000, its three digits as one little-endian word. */
const TRIPLES = Int32Array.from({ length: 1000 }, (_, value) =>
  Buffer.from(String(value).padStart(3, '0')).readIntLE(0, 3),
);

/** A whole number from 0 to 2^31 - 1. */
export function writeDigits(value: number, out: ByteWriter): void {
  out.reserve(11);
  const { view } = out;
  const thousands = (value / 1000) | 0;
  const millions = (thousands / 1000) | 0;
  const billions = (millions / 1000) | 0;
  const first = billions || millions || thousands || value;
  const zeros = Number(first < 100) + Number(first < 10);
  view.setInt32(out.length, TRIPLES[first] >> (8 * zeros), true);
  let to = out.length + 3 - zeros;
  if (billions > 0) to = writeTriple(view, to, millions - 1000 * billions);
  if (millions > 0) to = writeTriple(view, to, thousands - 1000 * millions);
  if (thousands > 0) to = writeTriple(view, to, value - 1000 * thousands);
  out.length = to;
}

/** Any safe whole number that is not negative. */
export function writeLongDigits(value: number, out: ByteWriter): void {
  const low = value % 1e9;
  if (low === value) return writeDigits(low | 0, out);
  writeDigits(((value - low) / 1e9) | 0, out);
  out.reserve(10);
  for (let scale = 1e6; scale >= 1; scale /= 1000)
    out.length = writeTriple(out.view, out.length, ((low / scale) | 0) % 1000);
}

function writeTriple(view: DataView, at: number, value: number): number {
  view.setInt32(at, TRIPLES[value], true);
  return at + 3;
}
