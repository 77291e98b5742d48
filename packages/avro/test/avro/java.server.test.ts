import { decodeBuffer, encodeToBuffer } from '@rxactly/core/codecs/index';
import { expect, test } from 'vitest';
import { avro } from '../../src';
import { decoderOf } from '../../src/avro/avro';
import { parseSchema } from '../../src/avro/schema';
import { avroInJava } from '../support/avro-in-java';
import { enumOf, field, logical, record } from '../support/schemas';

const long = { type: 'long' };
const money = logical('bytes', 'decimal', { precision: 30, scale: 2 });
const fixedMoney = logical('fixed', 'decimal', { name: 'Money', size: 8, precision: 18, scale: 4 });
const uuid = '123e4567-e89b-12d3-a456-426614174000';

test('longs, text and logical types have the same bytes as in Java, both ways', async () => {
  const powers = Array.from({ length: 63 }, (_, power) => 2n ** BigInt(power + 1));
  const cases = [
    ...[0n, -6000000000000001n, ...powers.flatMap((power) => [power - 1n, -power, 1n - power])].map((n) => [long, n]),
    ...['0.00', '-0.01', '1.27', '1.28', '-1.28', '-1.29', '9999999999999999999999999999.99'].map((d) => [money, d]),
    ...['-12.3456', '99999999999999.9999'].map((decimal) => [fixedMoney, decimal]),
    ...['1969-12-31', '2024-02-29', '0001-01-01', '9999-12-31'].map((day) => [logical('int', 'date'), day]),
    ...['', 'a'.repeat(63), 'a'.repeat(64), 'Zürich 東京 🎉'].map((text) => [{ type: 'string' }, text]),
    [logical('string', 'uuid'), uuid],
    [logical('fixed', 'uuid', { name: 'Id', size: 16 }), uuid],
    [logical('long', 'timestamp-millis'), new Date('1965-03-04T05:06:07.089Z')],
  ];
  const textOf = (value) => (value instanceof Date ? value.toISOString() : String(value));
  const ours = cases.map(([schema, value]) => encodeToBuffer(avro(schema), value).toString('hex'));
  const answers = await avroInJava(
    cases.flatMap(([schema, value], index) => [
      ['write', schema, textOf(value)],
      ['read', schema, ours[index]],
    ]),
  );

  for (const [index, [schema, value]] of cases.entries()) {
    expect(answers.slice(2 * index, 2 * index + 2)).toEqual([ours[index], textOf(value)]);
    expect(decodeBuffer(avro(schema), Buffer.from(answers[2 * index], 'hex'))).toEqual(value);
  }
});

const line = record('Line', field('sku', 'string'), field('count', 'int'));
const everything = record(
  'shop.Order',
  ...['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'].map((type) => field(`a_${type}`, type)),
  field('status', enumOf('Status', ['NEW', 'PAID', 'LOST'])),
  field('hash', { type: 'fixed', name: 'Hash', size: 4 }),
  field('lines', { type: 'array', items: line }),
  field('tags', { type: 'map', values: ['null', 'long'] }),
  field('either', ['null', 'int', 'long', 'string', 'Line']),
  field('next', ['null', 'Order']),
  field('last', 'string'),
);
const withoutMap = { ...everything, fields: everything.fields.filter(({ name }) => name !== 'tags') };
const evolved = record(
  'shop.Order',
  field('last', 'bytes'),
  field('a_int', 'double'),
  field('renamed', ['null', 'double', 'long'], { aliases: ['a_long'] }),
  field('a_float', 'double'),
  field('status', enumOf('Status', ['OTHER', 'PAID', 'NEW'], { default: 'OTHER' })),
  field('lines', { type: 'array', items: record('Item', field('count', 'long')) }),
  field('either', ['string', 'Item', 'long', 'null']),
  field('added', record('Added', field('bytes', 'bytes'), field('list', { type: 'array', items: 'long' })), {
    default: { bytes: '\u00ff\u0001', list: [1, -2] },
  }),
  field('next', ['null', 'Order']),
);
evolved.fields[5].type.items.aliases = ['Line'];

test.each([
  ['the same schema', withoutMap, withoutMap],
  ['a later schema', everything, evolved],
  ['a schema that skips all but the last field', everything, record('shop.Order', field('last', 'string'))],
])("Java's random records are read by %s as Java reads them", async (_, writer, reader) => {
  const [answer] = await avroInJava([['evolve', writer, reader]]);
  const codec = { ...avro(reader), decode: decoderOf(parseSchema(writer), parseSchema(reader), {}) };
  const results = answer.split(' ').map((result) => result.split(','));

  expect(results).toHaveLength(200);
  for (const [written, inBlocks, expected] of results) {
    for (const hex of [written, inBlocks]) {
      expect(encodeToBuffer(codec, decodeBuffer(codec, Buffer.from(hex, 'hex'))).toString('hex')).toBe(expected);
    }
  }
});

test("Java's maps are read whole, in one block or many", async () => {
  const schema = { type: 'map', values: ['null', 'long'] };
  const [answer] = await avroInJava([['evolve', schema, schema]]);
  for (const [written, inBlocks] of answer.split(' ').map((result) => result.split(','))) {
    const value = decodeBuffer(avro(schema), Buffer.from(written, 'hex'));
    expect(decodeBuffer(avro(schema), Buffer.from(inBlocks, 'hex'))).toEqual(value);
    expect(encodeToBuffer(avro(schema), value).toString('hex')).toBe(written);
  }
});
