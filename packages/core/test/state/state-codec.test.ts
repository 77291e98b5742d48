import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '../../src/bytes/byte-writer';
import { CodecError } from '../../src/errors';
import { stateCodec } from '../../src/state/state-codec';

const codec = stateCodec();

function encode(value: unknown) {
  const out = new ByteWriter(1);
  codec.encode(value, out);
  return out.toBuffer();
}

function roundTrip(value: unknown) {
  const bytes = Buffer.concat([Buffer.of(7, 7), encode(value), Buffer.of(7)]);
  const decoded = codec.decode(bytes, 2, bytes.length - 1);
  bytes.fill(0);
  return decoded;
}

test('any plain data reads back the same', () => {
  const anyUnit = fc.nat(0xffff).map((unit) => String.fromCharCode(unit));
  const data = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withNullPrototype: true,
    stringUnit: fc.oneof(anyUnit, fc.constantFrom('a', 'b')),
  });
  fc.assert(
    fc.property(data, (value) => void expect(roundTrip(value)).toStrictEqual(value)),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ['numbers at the edges', [0, -0, 127, 128, -1, 2 ** 32, 2 ** 48 - 1, -(2 ** 48), 2 ** 53, 0.1, NaN, -Infinity]],
  ['big integers', [0n, -1n, 2n ** 200n]],
  ['text', ['', 'é', '\u0100', '\ud800', '\ufeffa', 'a'.repeat(63), 'a'.repeat(64), '😀'.repeat(500)]],
  ['bytes of both kinds', [Buffer.of(1, 2), new Uint8Array([3])]],
  ['an invalid date', new Date(NaN)],
  ['undefined apart from absent', [{ a: undefined }, {}, undefined, Object.assign(new Array(3), { 1: 1 })]],
  ['a map of lists', new Map([[[1], [2, [3]]]])],
])('keeps %s', (_, value) => {
  expect(roundTrip(value)).toStrictEqual(value);
});

test('a __proto__ key stays a key', () => {
  const decoded = roundTrip(JSON.parse('{"__proto__":{"admin":true}}')) as object;
  expect(Object.getPrototypeOf(decoded)).toBe(Object.prototype);
  expect(Object.entries(decoded)).toEqual([['__proto__', { admin: true }]]);
});

test('a shape reads the same once it is common, whatever its names', () => {
  const text = '{"b":"first","7":1,"__proto__":{"admin":true},"\\"}); throw 1; //\\u2028":"é","constructor":"last"}';
  const bytes = encode(JSON.parse(text));
  const decoded = Array.from({ length: 20_000 }, () => codec.decode(bytes, 0, bytes.length) as object);
  expect(Object.getPrototypeOf(decoded.at(-1))).toBe(Object.prototype);
  expect(Object.entries(decoded.at(-1)!)).toEqual(Object.entries(JSON.parse(text)));
});

test('takes data made in another realm, as under Jest', () => {
  expect(roundTrip(runInNewContext('({ a: [new Date(5), new Set([1])] })'))).toStrictEqual({
    a: [new Date(5), new Set([1])],
  });
});

class Money {}
class List extends Array {}
const circular: Record<string, unknown> = {};
circular.next = [circular];

test.each([
  [{ lines: [{ price: new Money() }] }, 'value.lines[0].price is an instance of Money'],
  [new List(), 'value is an instance of List'],
  [new Map([['k', () => 1]]), 'value.values()[0] is a function'],
  [{ a: Symbol() }, 'value.a is a symbol'],
  [{ [Symbol()]: 1 }, 'value is an object with a symbol as a key'],
  [{ a: new Float64Array(1) }, 'value.a is an instance of Float64Array'],
  [circular, 'value.next[0] is a circular reference'],
])('refuses what would change, and names the place (%#)', (value, message) => {
  expect(() => encode(value)).toThrow(CodecError);
  expect(() => encode(value)).toThrow(message);
});

test('bytes that are cut short or foreign are an error', () => {
  const bytes = encode({ a: [1.5, 'text', 1000, 5n], b: new Map([[1, Buffer.of(1)]]) });
  for (let end = 0; end < bytes.length; end++) expect(() => codec.decode(bytes, 0, end)).toThrow(CodecError);
  expect(() => codec.decode(Buffer.from('{"a":1}'), 0, 7)).toThrow(CodecError);
});
