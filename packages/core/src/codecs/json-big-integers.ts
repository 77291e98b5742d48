import { CodecError } from '../errors';

/** 2^53 has this many digits. */
const LONG_RUN = 16;
/** Jackson's limit too. Past it, the time to make a bigint grows faster than the text. */
const MOST_DIGITS = 1000;

const isDigit = (byte: number): boolean => (byte - 0x30) >>> 0 < 10;

/** Any run of 16 digits covers one of every 16th byte, so ordinary JSON is cleared at a glance. */
export function mayHoldBigInteger(bytes: Buffer, start: number, end: number): boolean {
  for (let probe = start + LONG_RUN - 1; probe < end; probe += LONG_RUN) {
    if (!isDigit(bytes[probe])) continue;
    let first = probe;
    while (first > start && isDigit(bytes[first - 1])) first--;
    // From here on, probes count from the end of this run.
    while (probe < end && isDigit(bytes[probe])) probe++;
    if (probe - first >= LONG_RUN && mayBeUnsafe(bytes, start, first, probe)) return true;
  }
  return false;
}

/** Clears fractions, ids in quotes, and timestamps in microseconds. */
function mayBeUnsafe(bytes: Buffer, start: number, first: number, end: number): boolean {
  if (end - first === LONG_RUN && bytes[first] !== 0x39) return false;
  return first === start || (bytes[first - 1] !== 0x2e && bytes[first - 1] !== 0x22);
}

/** Strings are matched only to step over them. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^(-?\d{16,})(?:\.0+)?$/;

/**
 * Parses the text again with its big integers in quotes. Where the first parse has a number and the second a string,
 * that string is the exact integer, so no marker is needed that real data could collide with.
 */
export function restoreBigIntegers(text: string, rounded: unknown): unknown {
  const quoted = text.replace(STRING_OR_NUMBER, (token) => {
    const digits = token.length < LONG_RUN ? undefined : LONG_INTEGER.exec(token)?.[1];
    if (digits === undefined || Number.isSafeInteger(Number(digits))) return token;
    if (digits.length > MOST_DIGITS) throw new CodecError(`The JSON holds an integer of over ${MOST_DIGITS} digits.`);
    return `"${digits}"`;
  });
  if (quoted === text) return rounded;

  type Node = Record<string, unknown>;
  const root: Node = { value: rounded };
  const pending: Node[] = [root, { value: JSON.parse(quoted) }];
  while (pending.length > 0) {
    const exact = pending.pop()!;
    const target = pending.pop()!;
    for (const key of Object.keys(target)) {
      const child = target[key];
      if (typeof child === 'object' && child !== null) pending.push(child as Node, exact[key] as Node);
      else if (typeof child === 'number' && typeof exact[key] === 'string') target[key] = BigInt(exact[key]);
    }
  }
  return root.value;
}
