import { sharedBytes, Span } from '../keys/span';
import { lastBelow, packKeys } from './summary';

/**
 * Finds the segment of a run that a key would lie in. Each look-up of a new key asks every run, so most are settled by
 * comparing numbers: the four bytes that follow what the segments' first keys have in common.
 */
export class SegmentIndex {
  private readonly packed: DataView;
  private readonly common: Span;
  /** Of the second segment and on. The first one's key is often in another section. */
  private readonly digits: Uint32Array;

  constructor(firstKeys: readonly string[]) {
    this.packed = packKeys(firstKeys).view;
    const keys = firstKeys.slice(1).map((key) => Span.ofText(key));
    const [first = new Span(), last = first] = [keys[0], keys.at(-1)];
    const length = sharedBytes(first.view, 0, last.view, 0, Math.min(first.length, last.length));
    this.common = new Span().point(first, 0, length);
    this.digits = Uint32Array.from(keys, (key) => digitsOf(key, length));
  }

  /** The last segment that begins below `key`, or at it if `orEqual`. -1 if there is none. */
  find(key: Span, orEqual: boolean): number {
    const { digits, common } = this;
    if (!key.startsWith(common)) return lastBelow(this.packed, key, orEqual);
    const sought = digitsOf(key, common.length);
    let below = 0;
    for (let left = digits.length; left > 0; left >>= 1) {
      below += Number(digits[below + (left >> 1)] < sought) * (left - (left >> 1));
    }
    const isTied = below < digits.length && digits[below] === sought;
    return isTied || below === 0 ? lastBelow(this.packed, key, orEqual) : below;
  }
}

/** Missing bytes count as 0, so a lower number always means a lower key. */
function digitsOf({ view, start, length }: Span, from: number): number {
  if (from + 4 <= length) return view.getUint32(start + from);
  let digits = 0;
  for (let at = from; at < from + 4; at++) digits = digits * 256 + (at < length ? view.getUint8(start + at) : 0);
  return digits;
}
