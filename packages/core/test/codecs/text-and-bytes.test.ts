import { expect, test } from 'vitest';
import { bytes, decodeBuffer, encodeToBuffer, text } from '../../src/codecs';

test.each(['', 'plain', 'Zürich 東京 🎉', '\ufeffmark', 'a real \ufffd', 'é'.repeat(5000)])(
  'text %# is kept',
  (value) => {
    expect(encodeToBuffer(text(), value)).toEqual(Buffer.from(value));
    expect(decodeBuffer(text(), Buffer.from(value))).toBe(value);
  },
);

test.each(['fc', '61c3', 'eda080', 'c080'])('invalid UTF-8 (%s) is refused, so that keys never merge', (hex) => {
  expect(() => decodeBuffer(text(), Buffer.from(hex, 'hex'))).toThrow(/not valid UTF-8/);
});

test.each(['\ud83c', 'a\udf89', `${'a'.repeat(100)}\ud83c`])('lone surrogate %# is refused', (value) => {
  expect(() => encodeToBuffer(text(), value)).toThrow(/surrogate/);
});

test('a value of the wrong type is named, not shown', () => {
  expect(() => encodeToBuffer(text(), 42)).toThrow('text() writes a string, but was given a number.');
  expect(() => encodeToBuffer(bytes(), 'secret')).toThrow(/but was given a string\.$/);
});

test('bytes are copied out of the shared buffer', () => {
  const shared = Buffer.from('abcdef');
  const value = bytes().decode(shared, 1, 4);
  shared.fill(0);
  expect(String(encodeToBuffer(bytes(), value))).toBe('bcd');
});
