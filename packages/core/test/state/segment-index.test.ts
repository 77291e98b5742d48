import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Span } from '../../src/state/keys/span';
import { SegmentIndex } from '../../src/state/runs/segment-index';

test('finds the segment that a walk over all first keys would', () => {
  const tail = fc.string({ unit: fc.constantFrom('\0', 'a', '\xff'), maxLength: 7 });
  const key = fc.tuple(fc.constantFrom('', 'same', 'same', 'same', 'same'), tail).map((parts) => parts.join(''));
  const property = fc.property(fc.uniqueArray(key, { minLength: 1 }), key, fc.boolean(), (keys, sought, orEqual) => {
    const index = new SegmentIndex(keys.sort());
    for (const target of [sought, ...keys]) {
      const expected = keys.findLastIndex((first) => first < target || (orEqual && first === target));
      expect(index.find(Span.ofText(target), orEqual)).toBe(expected);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
