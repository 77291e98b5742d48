import { inspect } from 'node:util';
import { decodeBuffer, encodeToBuffer } from '@rxactly/core/codecs/index';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { avro } from '../../src';
import { enumOf, field, logical, record } from '../support/schemas';
import { framed } from '../support/settled';

const write = (schema, value, options?) => encodeToBuffer(avro(schema, options), value);
const read = (schema, bytes, options?) => decodeBuffer(avro(schema, options), Buffer.from(bytes));
const roundTrip = (schema, value, options?) => read(schema, write(schema, value, options), options);
const money = logical('bytes', 'decimal', { precision: 6, scale: 2 });

describe('longs', () => {
  test('every 64-bit value is exact', () => {
    const codec = avro('long');
    const longs = fc.integer({ min: 1, max: 64 }).chain((bits) => fc.bigInt().map((n) => BigInt.asIntN(bits, n)));
    fc.assert(
      fc.property(longs, (n) => decodeBuffer(codec, encodeToBuffer(codec, n)) === n),
      { seed: 3, numRuns: 3000 },
    );
  });

  test.each([-6000000000000001, 2 ** 53 - 1, 1 - 2 ** 53, 2 ** 52, -(2 ** 52)])(
    '%d keeps its sign as a number',
    (n) => {
      expect(roundTrip('long', n, { longs: 'number' })).toBe(n);
      expect(roundTrip('long', n)).toBe(BigInt(n));
    },
  );

  test('as numbers, they are never rounded', () => {
    expect(() => roundTrip('long', 2n ** 53n + 1n, { longs: 'number' })).toThrow(/past 2\^53/);
  });

  test('a default past 2^53 in a schema file is exact, byte-order mark or not', () => {
    const file =
      '\ufeff{"type":"record","name":"R","fields":[{"name":"n","type":"long","default":9007199254740993}]}\r\n';
    expect(roundTrip(file, {})).toEqual({ n: 9007199254740993n });
  });
});

describe('logical types', () => {
  test.each([
    [money, '-1234.50'],
    [logical('bytes', 'decimal', { precision: 3 }), '120'],
    [logical('int', 'date'), '2026-12-31'],
    [logical('long', 'timestamp-millis'), new Date(1798900000123)],
    [logical('long', 'timestamp-nanos'), 1798900000123456789n],
    [['null', logical('long', 'timestamp-millis')], new Date(-1)],
  ])('%j loses nothing', (schema, value) => {
    expect(roundTrip(schema, value)).toEqual(value);
  });

  test('a decimal is padded to its scale', () => {
    expect(['7', '7.5', '7.500'].map((value) => roundTrip(money, value))).toEqual(['7.00', '7.50', '7.50']);
  });

  test.each([
    logical('bytes', 'decimal', { precision: 2, scale: 3 }),
    logical('bytes', 'decimal', { scale: 2 }),
    logical('fixed', 'decimal', { name: 'Small', size: 1, precision: 3 }),
    logical('bytes', 'unheard-of'),
  ])('the invalid annotation %j leaves the base type', (schema) => {
    expect(roundTrip(schema, Buffer.from([7]))).toEqual(Buffer.from([7]));
  });
});

describe('writing', () => {
  const Order = record('Order', field('id', 'int'), field('note', ['null', 'string'], { default: null }));

  test('a misspelt optional field is refused, unless unknown fields are ignored', () => {
    expect(() => write(Order, { id: 1, ntoe: 'a' })).toThrow('field "ntoe" is not in the schema');
    expect(roundTrip(Order, { id: 1, ntoe: 'a' }, { unknownFields: 'ignore' })).toEqual({ id: 1, note: null });
    expect(roundTrip(Order, { id: 1, other: undefined })).toEqual({ id: 1, note: null });
  });

  test.each([
    ['int', 2 ** 31],
    ['int', 'secret'],
    ['int', undefined],
    ['long', 2 ** 53],
    ['long', 2n ** 63n],
    ['long', 1.5],
    ['float', 1e40],
    ['string', 'secret\ud83c'],
    ['bytes', 'secret'],
    [money, '1.234'],
    [money, '12345.00'],
    [money, 1.25],
    [logical('int', 'date'), '2026-02-30'],
    [logical('long', 'timestamp-millis'), new Date(NaN)],
    [logical('string', 'uuid'), 'secret'],
    [enumOf('E', ['A']), 'secret'],
    [{ type: 'map', values: 'int' }, new Map([['secret', 1]])],
    [{ type: 'map', values: 'int' }, { secret: 'secret' }],
    [['int', 'string'], 'secret'],
    [['null', 'int'], undefined],
  ])('what does not fit %j is refused by its path, and not shown (%#)', async (type, value) => {
    const schema = record('R', field('list', { type: 'array', items: record('Item', field('x', type)) }));
    const error = await (async () => write(schema, { list: [{ x: value }] }))().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(CodecError);
    expect(error.message).toContain('field "list[0].x');
    expect(inspect(error)).not.toContain('secret');
  });

  test('a union of several types names its branch', () => {
    const schema = record('R', field('x', ['null', 'int', 'long', record('shop.A')]));
    for (const x of [null, { int: 1 }, { long: 1n }, { 'shop.A': {} }]) expect(roundTrip(schema, { x })).toEqual({ x });
  });

  test("names that JavaScript's objects already have are fields like any other", () => {
    const schema = record(
      'R',
      field('__proto__', { type: 'map', values: 'int' }),
      field('toString', 'int', { default: 3 }),
    );
    const value = roundTrip(schema, JSON.parse('{"__proto__":{"__proto__":1}}'));
    expect(JSON.stringify(value)).toBe('{"__proto__":{"__proto__":1},"toString":3}');
  });

  test('a value that contains itself is refused', () => {
    const value = {};
    value.next = value;
    expect(() => write(record('Link', field('next', ['null', 'Link'])), value)).toThrow(CodecError);
  });
});

describe('bad bytes', () => {
  const twentyMillion = [0x80, 0xb4, 0x89, 0x13];

  test.each([
    [/more items/, { type: 'array', items: 'int' }, twentyMillion],
    [/more items/, { type: 'array', items: 'null' }, [...twentyMillion, 0]],
    [/more items/, { type: 'map', values: 'int' }, twentyMillion],
    [/past the end/, 'string', twentyMillion],
    [/past the end/, 'bytes', [1]],
    [/past the end/, 'int', []],
    [/over 32 bits/, 'int', [0xff, 0xff, 0xff, 0xff, 0x7f]],
    [/over 64 bits/, 'long', Array(12).fill(0xff)],
    [/UTF-8/, 'string', [2, 0xfc]],
    [/branch or symbol/, ['null', 'int'], [4]],
    [/1 more bytes/, 'int', [2, 2]],
    [/nested too deeply/, record('Link', field('next', ['null', 'Link'])), Buffer.alloc(500_000, 2)],
    [/Schema Registry's framing/, 'string', framed(7, [2, 0x61])],
  ])('the error says %s (%#)', (cause, schema, bytes) => {
    expect(() => read(schema, bytes)).toThrow(CodecError);
    expect(() => read(schema, bytes)).toThrow(cause);
  });

  const fields = [field('a', 'string'), field('b', { type: 'array', items: ['null', money] }), field('c', 'long')];
  const codec = avro(record('R', ...fields, field('d', 'double')));
  const good = encodeToBuffer(codec, { a: 'text', b: ['1.00', null], c: 2n ** 60n, d: 0.5 });

  test('a value that is cut short is never completed from the bytes after it', () => {
    for (let end = 0; end < good.length; end++) expect(() => codec.decode(good, 0, end)).toThrow(CodecError);
  });

  test('a damaged value gives a value or a CodecError', () => {
    const damage = fc.property(fc.nat(good.length - 1), fc.nat(255), (at, byte) => {
      try {
        return decodeBuffer(codec, Buffer.from(good).fill(byte, at, at + 1)) !== undefined;
      } catch (error) {
        return error instanceof CodecError;
      }
    });
    fc.assert(damage, { seed: 3, numRuns: 2000 });
  });
});

test.each([
  [/undefined type name: Money.*references/, record('R', field('x', 'Money'))],
  [/default of field "x"/, record('R', field('x', 'int', { default: 'a' }))],
  [/not valid JSON/, '{"type": "record",}'],
  [/invalid/, undefined],
])('an invalid schema is refused at once: %s', (cause, schema) => {
  expect(() => avro(schema)).toThrow(ConfigError);
  expect(() => avro(schema)).toThrow(cause);
});
