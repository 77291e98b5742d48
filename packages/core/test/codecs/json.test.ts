import { inspect } from 'node:util';
import { type } from 'arktype';
import fc from 'fast-check';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { ByteWriter } from '../../src/bytes/byte-writer';
import { decodeBuffer, encodeToBuffer, json } from '../../src/codecs';
import { CodecError, ConfigError } from '../../src/errors';

const read = (input, schema?) => decodeBuffer(json(schema), Buffer.from(input));
const write = (value) => String(encodeToBuffer(json(), value));
const seeded = { seed: 7, numRuns: 500 };

function failureOf(action) {
  try {
    action();
  } catch (error) {
    expect(error).toBeInstanceOf(CodecError);
    expect(inspect(error)).not.toContain('secret');
    return error.message;
  }
  throw new Error('It did not fail.');
}

describe('reading', () => {
  test('an integer past 2^53 is exact wherever it falls, and passes through unchanged', () => {
    for (const id of ['9007199254740992', '-9007199254740993', '10000000000000001', '18446744073709551615']) {
      expect(read(id)).toBe(BigInt(id));
      for (let shift = 0; shift < 40; shift++) {
        const input = `{"p":"${'1'.repeat(shift)}","n":[12345,{"id":${id}}]}`;
        expect(read(input).n[1].id).toBe(BigInt(id));
        expect(write(read(input))).toBe(input);
      }
    }
  });

  test('only the big integers become bigints', () => {
    const input = String.raw`[9007199254740991, "a\" 9007199254740993 \\", 0.30000000000000004, 1e21, 9007199254740993.0,
      12345678901234567e3, {"9007199254740993": 1, "twice": 9007199254740993, "twice": "x"}]`;
    expect(read(input)).toEqual(JSON.parse(input).with(4, 9007199254740993n));
  });

  test('an absurdly long integer is refused', () => {
    expect(failureOf(() => read('9'.repeat(1_000_000)))).toMatch(/over 1000 digits/);
  });

  test('a big integer is found beside a megabyte of escapes', () => {
    expect(read(`["${'\\"'.repeat(500_000)}",9007199254740993]`)[1]).toBe(9007199254740993n);
  });

  test('non-ASCII text and a byte-order mark give the right value', () => {
    expect(read('\ufeff{"city":"Zürich 🎉 \ufffd"}\r\n')).toEqual({ city: 'Zürich 🎉 \ufffd' });
  });

  test.each([
    '{"__proto__":{"admin":1}}',
    '{"__proto__":{"admin":9007199254740993}}',
    '{"__proto__":9007199254740993}',
  ])('__proto__ is a key like any other in %s', (input) => {
    expect(Object.getPrototypeOf(read(input))).toBe(Object.prototype);
    expect(write(read(input))).toBe(input);
  });

  test.each([
    [/is empty/, ''],
    [/not valid UTF-8/, Buffer.from('{"secret":"Zürich"}', 'latin1')],
    [/UTF-16/, Buffer.from('\ufeff{"secret":1}', 'utf16le')],
    [/UTF-16/, Buffer.from('{"secret":1}', 'utf16le').swap16()],
    [/Schema Registry/, '\0\0\0\0\x07{"secret":1}'],
    [/Schema Registry/, Buffer.from([0, 0, 0, 0, 7, 0xfe, 0x80])],
    [/not valid JSON/, 'secret'],
    [/not valid JSON at character 12/, '{"secret":1,}'],
    [/ends early/, '{"secret":'],
  ])('the error says %s and quotes nothing', (cause, input) => {
    expect(failureOf(() => read(input))).toMatch(cause);
  });

  test('values in one buffer are read rightly, also after the buffer is reused', () => {
    const buffer = Buffer.alloc(200_000, 0x9c);
    const value = fc.oneof(fc.string({ size: 'medium' }), fc.string({ unit: 'binary' }), fc.integer());
    fc.assert(
      fc.property(fc.array(value, { minLength: 100, maxLength: 600 }), (values) => {
        let end = 0;
        const places = values.map((one) => [(end += 9), (end += buffer.write(JSON.stringify({ one }), end))]);
        expect(places.map((place) => json().decode(buffer, ...place).one)).toEqual(values);
      }),
      { seed: 7, numRuns: 50 },
    );
  });

  test('a change to any one byte of a buffer that was read before is seen', () => {
    const item = `"${'a'.repeat(27)}"`;
    const buffer = Buffer.from(item.repeat(10));
    const readAt = (index) => json().decode(buffer, index * item.length, (index + 1) * item.length);
    for (let index = 0; index < 10; index++) readAt(index);
    for (let at = 0; at < 27; at++) {
      buffer[9 * item.length + 1 + at] = 0x62;
      expect(readAt(9).indexOf('b')).toBe(at);
      buffer[9 * item.length + 1 + at] = 0xe1;
      expect(() => readAt(9)).toThrow(/UTF-8/);
      buffer[9 * item.length + 1 + at] = 0x61;
    }
  });
});

describe('writing', () => {
  const hasUnsafeNumber = (value) =>
    typeof value === 'object'
      ? Object.values(value ?? {}).some(hasUnsafeNumber)
      : typeof value === 'number' && Math.abs(value) >= 2 ** 53;
  const anyJson = fc.oneof(
    fc.jsonValue(),
    fc.jsonValue({ stringUnit: 'binary' }),
    fc.maxSafeInteger(),
    fc.string({ unit: fc.nat(0xffff).map((code) => String.fromCharCode(code)) }),
    fc.string({ unit: 'binary-ascii', size: 'medium' }),
  );

  test('the bytes are those of JSON.stringify', () => {
    const values = fc.array(anyJson.filter((value) => !hasUnsafeNumber(value)));
    fc.assert(
      fc.property(values, (value) => write(value) === JSON.stringify(value)),
      seeded,
    );
    const edges = Array.from({ length: 16 }, (_, power) => [10 ** power - 1, 10 ** power, -(10 ** power)]);
    expect(write([edges, -0, 2 ** 31, 2 ** 53 - 1])).toBe(JSON.stringify([edges, -0, 2 ** 31, 2 ** 53 - 1]));
  });

  test('keys that come again are written the same, whatever their length and however full the buffer', () => {
    const keys = fc.array(
      fc.string({ unit: fc.constantFrom('a', 'b', 'c', 'd', 'e', '"', 'é'), maxLength: 40, size: 'max' }),
    );
    const property = fc.property(keys, fc.nat(40), (names, capacity) => {
      const value = Array(3).fill(Object.fromEntries([...names, 'k'.repeat(capacity)].map((name) => [name, 1])));
      const out = new ByteWriter(capacity);
      json().encode(value, out);
      return String(out.toBuffer()) === JSON.stringify(value);
    });
    fc.assert(property, seeded);
  });

  test('dates, classes, toJSON and optional fields are written as JSON.stringify writes them', () => {
    class Money {
      cents = 5;
    }
    const value = {
      absent: undefined,
      at: new Date(0),
      money: new Money(),
      bare: Object.create(null),
      inherits: Object.create({ hidden: 1 }),
      own: [{ toJSON: (key) => ({ key }) }],
      buffer: Buffer.from('a'),
    };
    expect(write(value)).toBe(JSON.stringify(value));
  });

  test('a number past 2^53 is read back as the same number', () => {
    expect(write(2 ** 60)).toBe('1.152921504606847e+18');
    const large = fc.double({ min: 2 ** 53, max: 1e22, noNaN: true });
    fc.assert(
      fc.property(large, (value) => read(write(value)) === value),
      seeded,
    );
  });

  test.each([
    ['NaN', NaN],
    ['Infinity', Infinity],
    ['undefined', undefined],
    ['a Map', new Map([['secret', 1]])],
    ['a Set', new Set(['secret'])],
    ['a Promise', Promise.resolve()],
    ['an invalid Date', new Date(NaN)],
    ['an Error', new Error('secret')],
    ['a function', () => 1],
  ])('%s is refused, with its place', (name, value) => {
    expect(failureOf(() => write({ a: [0, value] }))).toBe(`JSON cannot hold field "a[1]", which is ${name}.`);
    expect(failureOf(() => write(value))).toBe(`JSON cannot hold the value, which is ${name}.`);
  });

  test('a value that contains itself is refused', () => {
    const value = {};
    value.self = value;
    expect(failureOf(() => write(value))).toMatch(/contains itself/);
  });
});

describe('with a schema', () => {
  test.each([
    ['Zod', z.object({ id: z.string(), lines: z.array(z.object({ cents: z.number() })) })],
    ['Valibot', v.object({ id: v.string(), lines: v.array(v.object({ cents: v.number() })) })],
    ['ArkType', type({ id: 'string', lines: type({ cents: 'number' }).array() })],
  ])('%s names the failed fields and shows no value', (_, schema) => {
    expect(read('{"id":"a","lines":[{"cents":1}]}', schema)).toEqual({ id: 'a', lines: [{ cents: 1 }] });
    const message = failureOf(() => read('{"lines":[{"cents":"secret"}]}', schema));
    expect(message).toContain('field "id" is missing');
    expect(message).toMatch(/field "lines\[0\]\.cents" is a string \(expected (a )?number\)/);
  });

  test("the schema's output is the value", () => {
    expect(read('{"id":7}', z.object({ id: z.coerce.bigint() }))).toEqual({ id: 7n });
  });

  test('an asynchronous schema is an error, not a pass', () => {
    expect(
      failureOf(() =>
        read(
          '1',
          z.number().refine(async () => false),
        ),
      ),
    ).toMatch(/asynchronous/);
  });

  test('something that is no schema is refused at once', () => {
    expect(() => json({ type: 'object' })).toThrow(ConfigError);
  });
});
