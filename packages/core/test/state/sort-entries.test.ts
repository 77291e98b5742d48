import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Arena, NONE } from '../../src/state/cache/arena';
import { sortEntries } from '../../src/state/cache/sort-entries';
import { Span } from '../../src/state/keys/span';

test('sorts entries as their keys sort, in short lists and long ones', () => {
  const key = fc.string({ unit: fc.constantFrom('\0', 'a', '\x80', '\xff'), maxLength: 9 });
  const property = fc.property(fc.uniqueArray(key, { maxLength: 600, size: 'max' }), (keys) => {
    const arena = new Arena();
    const entries = Int32Array.from(keys, (text) => arena.append(Span.ofText(text), new Span(), NONE));
    Array.from(sortEntries(arena, entries));
    expect(Array.from(entries, (entry) => arena.key(entry, new Span()).toText())).toEqual(keys.toSorted());
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
