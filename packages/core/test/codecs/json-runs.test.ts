import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { json } from '../../src/codecs/json';

function laidOut(texts, gap = Buffer.from('\x00["\xff', 'latin1')) {
  const bytes = Buffer.concat(texts.flatMap((text) => [gap, Buffer.from(text)]));
  let end = 0;
  const spans = texts.map((text) => {
    const valueStart = end + gap.length;
    end = valueStart + Buffer.from(text).length;
    return { valueStart, valueLength: end - valueStart };
  });
  return { bytes, spans };
}

const together = (texts) => {
  const { bytes, spans } = laidOut(texts);
  return json().decodeMany(bytes, spans);
};
const alone = (text) => json().decode(Buffer.from(text), 0, Buffer.from(text).length);

describe('JSON values decoded in a run', () => {
  it('are each what they are alone', () => {
    expect(together(['{"a":1}', '{"b":{"ü":"}"}} ', '{}'])).toEqual([{ a: 1 }, { b: { ü: '}' } }, {}]);
  });

  it.each([
    ['an array that spans two, made up for by one that holds two', ['{"a":[{}', '{}]}', '{},{}']],
    ['an object that spans two', ['{"a":1', '"b":2}', '{},{}']],
    ['a string that spans two', ['{"a":"', '{"}', '{},{}']],
    ['an integer past 2^53', ['{"id":9007199254740993}', '{}']],
    ['invalid UTF-8', [Buffer.from('{"a":"\xff"}', 'latin1'), '{}']],
    ['an empty value', ['{}', '', '{}']],
  ])('are left to be decoded alone with %s', (_, texts) => {
    expect(together(texts)).toBeUndefined();
  });

  it('never differ from what they are alone, however they are cut', () => {
    const piece = fc.constantFrom('{}', '{}', '{"a":', '{"a":1}', '}', ',', '[', ']', '"', '1', ' ');
    const texts = fc.array(
      fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join('')),
      { minLength: 2, maxLength: 3 },
    );
    let decoded = 0;
    fc.assert(
      fc.property(texts, (all) => {
        const values = together(all);
        if (!values) return;
        decoded++;
        expect(values).toEqual(all.map(alone));
      }),
      { seed: 1, numRuns: 20_000 },
    );
    expect(decoded).toBeGreaterThan(20);
  });
});
