import fc from 'fast-check';
import { vi } from 'vitest';

/** `RXACTLY_FUZZ=100` runs a hundred times as many cases, from another seed. */
const SCALE = Number(process.env.RXACTLY_FUZZ ?? 1);
vi.setConfig({ testTimeout: 60_000 * SCALE });
export const runs = (count: number) => ({ seed: SCALE, numRuns: count * SCALE });

/** Lengths and counts at their limits, as integers and as varints. */
const EDGES = ['00', '01', '7f', '80', 'ff', '7fff', 'ffffffff', '7fffffff', '80000000', 'feffffff0f', 'ffffffff0f']
  .concat('fe'.padEnd(18, 'f') + '01', '80'.repeat(12))
  .map((hex) => Uint8Array.from(Buffer.from(hex, 'hex')));

const edit = fc.record({
  at: fc.noBias(fc.nat()),
  removed: fc.oneof(fc.constant('as many'), fc.constantFrom(0, 1, 4, Infinity)),
  added: fc.oneof(fc.constantFrom(...EDGES), fc.uint8Array({ maxLength: 3 })),
});

/** One of the samples, with a few runs of bytes overwritten, inserted, removed or cut off. */
export function mutationsOf(samples: readonly Buffer[]) {
  return fc.tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 3 })).map(([sample, edits]) =>
    edits.reduce<Buffer>((bytes, { at, removed, added }) => {
      const start = at % (bytes.length + 1);
      const end = start + (typeof removed === 'number' ? removed : added.length);
      return Buffer.concat([bytes.subarray(0, start), added, bytes.subarray(end)]);
    }, sample),
  );
}
