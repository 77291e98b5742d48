import { decodeBuffer, encodeToBuffer } from '@rxactly/core/codecs/index';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import { beforeEach, describe, expect, test } from 'vitest';
import { schemaRegistry } from '../../src';
import { fakeRegistry } from '../support/fake-registry';
import { framed } from '../support/settled';

let registry;
beforeEach(async () => void (registry = schemaRegistry({ host: (await fakeRegistry()).host })));

const roundTrip = (codec, value) => decodeBuffer(codec, encodeToBuffer(codec, value));

test("a bare Avro bytes schema has no length, as Confluent's serializers write it", () => {
  const codec = registry.avro('bytes').offline();
  expect(encodeToBuffer(codec, Buffer.from('ab'))).toEqual(framed(1, 'ab'));
  expect(decodeBuffer(codec, framed(1, 'ab'))).toEqual(Buffer.from('ab'));
});

describe('JSON Schema', () => {
  const properties = { id: { type: 'integer' }, at: { type: 'string', format: 'date-time', 'connect.index': 1 } };

  test.each(['http://json-schema.org/draft-07/schema#', 'https://json-schema.org/draft/2020-12/schema'])(
    '%s checks both ways, and big integers stay exact',
    ($schema) => {
      const codec = registry.json({ $schema, type: 'object', properties, required: ['id'] }).offline();
      const value = { id: 9007199254740993n, at: new Date(0) };
      expect(roundTrip(codec, value)).toEqual({ ...value, at: '1970-01-01T00:00:00.000Z' });
      expect(() => encodeToBuffer(codec, { id: 'secret' })).toThrow(/schema: field "id" must be integer\.$/);
      expect(() => decodeBuffer(codec, framed(1, '{}'))).toThrow(CodecError);
    },
  );
});

describe('Protobuf', () => {
  const proto = `syntax = "proto3";
    package shop.v1;
    import "google/protobuf/timestamp.proto";
    enum Status { NEW = 0; PAID = 1; }
    message First { int32 n = 1; string text = 2; }
    message Order {
      enum Kind { PLAIN = 0; }
      message Line { int32 count = 1; }
      int64 order_id = 1; uint64 big = 2; Status status = 3; bytes raw = 4; optional string note = 5;
      repeated Line lines = 6; map<int64, string> by_id = 7; map<bool, sint32> by_flag = 8;
      google.protobuf.Timestamp at = 9;
      oneof payer { string card = 10; int32 account = 11; }
    }`;
  const codecFor = (name?) => registry.protobuf(proto, { message: name && `shop.v1.${name}` }).offline();

  test.each([
    [undefined, { n: 3, text: '' }, [0, 8, 3]],
    ['Order.Line', { count: 3 }, [4, 2, 0, 8, 3]],
  ])('message %s is framed with its indexes', (name, value, payload) => {
    expect(encodeToBuffer(codecFor(name), value)).toEqual(framed(1, payload));
    expect(decodeBuffer(codecFor(name), framed(1, payload))).toEqual(value);
  });

  test('every kind of field comes back as it was', () => {
    const order = {
      order_id: -(2n ** 63n),
      big: 2n ** 64n - 1n,
      status: 'PAID',
      raw: Buffer.from('ab'),
      note: '',
      lines: [{ count: 0 }, { count: -1 }],
      by_id: { '-9007199254740993': 'é', 0: '' },
      by_flag: { true: 1, false: -1 },
      at: { seconds: 5n, nanos: 0 },
      account: 0,
    };
    expect(roundTrip(codecFor('Order'), order)).toStrictEqual(order);
  });

  test('unset fields have their defaults or are left out, and a later symbol passes through', () => {
    const empty = { order_id: 0n, big: 0n, status: 'NEW', raw: Buffer.alloc(0), lines: [], by_id: {}, by_flag: {} };
    expect(roundTrip(codecFor('Order'), {})).toStrictEqual(empty);
    expect(encodeToBuffer(codecFor('Order'), empty)).toEqual(framed(1, [2, 2]));
    expect(roundTrip(codecFor('Order'), { status: 9 }).status).toBe(9);
  });

  test.each([
    { orderId: 1n },
    { order_id: 2 ** 53 },
    { big: -1n },
    { status: 'PIAD' },
    { lines: [{ count: 2 ** 31 }] },
    { by_id: { a: '' } },
    { card: 'a', account: 1 },
  ])('a value that does not fit is refused, not coerced (%#)', (value) => {
    expect(() => encodeToBuffer(codecFor('Order'), value)).toThrow(CodecError);
  });

  test.each([[[]], [[8, 3]], [[2, 18]], [[0, 18, 5, 0x61]], [[0, 18, 1, 0xfc]]])(
    'the payload %j is a bad record',
    (payload) => {
      expect(() => decodeBuffer(codecFor(), framed(1, payload))).toThrow(CodecError);
    },
  );

  test('a message that the file lacks is refused at once', () => {
    expect(() => codecFor('Odrer')).toThrow(ConfigError);
  });
});
