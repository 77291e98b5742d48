import { decodeBuffer, encodeToBuffer } from '@rxactly/core/codecs/index';
import { ConfigError } from '@rxactly/core/errors';
import { expect, test } from 'vitest';
import { avro } from '../../src';
import { decoderOf } from '../../src/avro/avro';
import { parseSchema } from '../../src/avro/schema';
import { enumOf, field, logical, record } from '../support/schemas';

const holding = (type, more?) => record('R', field('x', type, more));
const decoder = (writer, reader) => ({ decode: decoderOf(parseSchema(writer), parseSchema(reader), {}) });
const evolve = (writer, reader, x) =>
  decodeBuffer(decoder(holding(writer), holding(reader)), encodeToBuffer(avro(holding(writer)), { x })).x;

const A = record('A', field('n', 'long'));
const B = record('B');

test("a union's shape comes from the reader's schema alone", () => {
  expect(evolve(['null', A, B], ['null', A], { A: { n: 1n } })).toEqual({ n: 1n });
  expect(evolve(['null', A], ['null', A, B], { n: 1n })).toEqual({ A: { n: 1n } });
  expect(evolve(A, ['null', A], { n: 1n })).toEqual({ n: 1n });
});

test('a long stays a long where the union also has a double', () => {
  expect(evolve('long', ['double', 'long'], 2n ** 60n + 1n)).toEqual({ long: 2n ** 60n + 1n });
});

test('a new symbol or branch fails only the records that use it, and as a deployment error', () => {
  const [later, earlier] = [enumOf('E', ['NEW', 'OLD']), enumOf('E', ['OLD'])];
  expect(evolve(later, earlier, 'OLD')).toBe('OLD');
  expect(evolve(later, { ...earlier, default: 'OLD' }, 'NEW')).toBe('OLD');
  expect(() => evolve(later, earlier, 'NEW')).toThrow(ConfigError);
  expect(() => evolve(['null', A, B], ['null', A], { B: {} })).toThrow(ConfigError);
  expect(() => evolve(['null', A, B], ['null', A], { B: {} })).toThrow(
    '"x" was written as B, but your schema has null or A',
  );
});

test("a writer's invalid defaults are ignored", () => {
  const writer = record('R', field('x', 'int', { default: null }), field('y', enumOf('E', ['A'], { default: 'Z' })));
  expect(decodeBuffer(decoder(writer, holding('int')), Buffer.from([6, 0]))).toEqual({ x: 3 });
});

test('a field with no default that was never written is a deployment error', () => {
  expect(() => decoder(record('R'), holding('int'))).toThrow(ConfigError);
  expect(() => decoder(record('R'), holding('int'))).toThrow('field "x" was not written, and has no default');
});

test('each record gets its own copy of a default', () => {
  const codec = decoder(record('R'), holding({ type: 'array', items: logical('int', 'date') }, { default: [1] }));
  decodeBuffer(codec, Buffer.alloc(0)).x.push('changed');
  expect(decodeBuffer(codec, Buffer.alloc(0))).toEqual({ x: ['1970-01-02'] });
});

test('a change of scale or unit never changes an amount', () => {
  const decimal = (scale) => logical('bytes', 'decimal', { precision: 9, scale });
  const millis = logical('long', 'timestamp-millis');
  expect(evolve(decimal(4), decimal(2), '1.2345')).toBe('1.2345');
  expect(() => evolve(logical('long', 'timestamp-micros'), millis, 1n)).toThrow(ConfigError);
  expect([evolve('long', millis, 5n), evolve(millis, 'long', new Date(5))]).toEqual([new Date(5), 5n]);
});

test('a field that the reader lacks is stepped over, whatever it holds', () => {
  const writer = record('R', field('old', 'string'), field('x', 'int'));
  expect(decodeBuffer(decoder(writer, holding('int')), Buffer.from([2, 0xfc, 6]))).toEqual({ x: 3 });
});
