const SHORT_LIST = 40;
const BITS = 9;
const MASK = (1 << BITS) - 1;
/** How many bits a pair's number may have. */
const NUMBER_BITS = 3 * BITS;
const starts = new Int32Array(MASK + 1);

/** Sorts the pairs from `from` to `to` by their first halves, which are below 2^27. `spare` is as long as `pairs`. */
export function sortPairs(pairs: Int32Array, spare: Int32Array, from: number, to: number): void {
  if (to - from <= SHORT_LIST) return insertionSort(pairs, 2 * from, 2 * to);
  let [source, target] = [pairs, spare];
  for (let shift = 0; shift < NUMBER_BITS; shift += BITS) {
    if (distribute(source, target, 2 * from, 2 * to, shift)) [source, target] = [target, source];
  }
  if (source !== pairs) pairs.set(source.subarray(2 * from, 2 * to), 2 * from);
}

/** One pass of a radix sort. It moves nothing, and gives false, if all have the same digit. */
function distribute(source: Int32Array, target: Int32Array, start: number, end: number, shift: number): boolean {
  starts.fill(0);
  for (let at = start; at < end; at += 2) starts[(source[at] >> shift) & MASK] += 2;
  if (starts[(source[start] >> shift) & MASK] === end - start) return false;
  for (let digit = 0, next = start; digit <= MASK; digit++) {
    const size = starts[digit];
    starts[digit] = next;
    next += size;
  }
  for (let at = start; at < end; at += 2) {
    const place = (starts[(source[at] >> shift) & MASK] += 2) - 2;
    target[place] = source[at];
    target[place + 1] = source[at + 1];
  }
  return true;
}

function insertionSort(pairs: Int32Array, start: number, end: number): void {
  for (let next = start + 2; next < end; next += 2) {
    const number = pairs[next];
    const payload = pairs[next + 1];
    let at = next;
    for (; at > start && pairs[at - 2] > number; at -= 2) {
      pairs[at] = pairs[at - 2];
      pairs[at + 1] = pairs[at - 1];
    }
    pairs[at] = number;
    pairs[at + 1] = payload;
  }
}
