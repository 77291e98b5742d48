import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBuffer, encodeToBuffer, float64, int16, int32, int64 } from '../../src/codecs';
import { CodecError } from '../../src/errors';

const safeInt64 = int64({ as: 'number' });

// The bytes are from the serializers of kafka-clients 4.4.0.
test.each([
  [-2, int16(), 'fffe'],
  [-123456789, int32(), 'f8a432eb'],
  [-6000000000000001n, int64(), 'ffeaaf082358ffff'],
  [-6000000000000001, safeInt64, 'ffeaaf082358ffff'],
  [-1.1, float64(), 'bff199999999999a'],
  [NaN, float64(), '7ff8000000000000'],
])('%s has the bytes that Java gives it', (value, codec, hex) => {
  expect(encodeToBuffer(codec, value).toString('hex')).toBe(hex);
  expect(codec.decode(Buffer.from(`ff${hex}ff`, 'hex'), 1, 1 + hex.length / 2)).toBe(value);
});

test('both forms of int64 agree on every safe integer', () => {
  fc.assert(
    fc.property(fc.maxSafeInteger(), (value) => {
      const bytes = encodeToBuffer(safeInt64, value);
      expect(decodeBuffer(int64(), bytes)).toBe(BigInt(value));
      expect(decodeBuffer(safeInt64, bytes)).toBe(value);
    }),
    { seed: 1 },
  );
});

test.each([2n ** 53n, -(2n ** 53n), 2n ** 63n - 1n])('%s is not rounded to a number', (value) => {
  expect(() => decodeBuffer(safeInt64, encodeToBuffer(int64(), value))).toThrow(/past 2\^53/);
});

test.each([
  [32768, int16()],
  [1.5, int32()],
  [2 ** 31, int32()],
  [1n, int32()],
  [2n ** 63n, int64()],
  [1, int64()],
  [2 ** 53, safeInt64],
  ['1', float64()],
])('%s is refused by a codec that it does not fit', (value, codec) => {
  expect(() => encodeToBuffer(codec, value)).toThrow(CodecError);
});

test('bytes of another width are refused', () => {
  expect(() => decodeBuffer(int32(), Buffer.alloc(8))).toThrow('int32() reads 4 bytes, but found 8');
});
