import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  decodeAssignment,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
} from '../../src/protocol/consumer-protocol';
import { byTopic } from '../../src/protocol/partitions';
import {
  array,
  decode,
  encode,
  int32,
  int64,
  int8,
  MessageWriter,
  pieces,
  string,
  struct,
} from '../../src/protocol/schema';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

test('holds every safe integer exactly, and refuses larger ones', () => {
  const property = fc.property(fc.maxSafeInteger(), (value) => {
    expect(encode(int64, value).readBigInt64BE()).toBe(BigInt(value));
    expect(decode(int64, encode(int64, value))).toBe(value);
  });
  fc.assert(property, { seed: 1 });
  expect(() => decode(int64, hex('0020000000000000'))).toThrow('past 2^53');
});

test('reads the tagged fields that it knows, and passes over the others', () => {
  const wire = array(struct({ a: int8 }, { first: int8 }));
  expect(decode(wire, hex('03  01 02 00 01 07 05 02 ffff  02 00'))).toEqual([{ a: 1, first: 7 }, { a: 2 }]);
});

test('nests partitions under their topics on the wire', () => {
  const wire = byTopic(struct({ partition: int32 }));
  const [a0, b1, a2] = [
    { topic: 'a', partition: 0 },
    { topic: 'b', partition: 1 },
    { topic: 'a', partition: 2 },
  ];
  expect(encode(wire, [a0, b1, a2])).toEqual(hex('03 0261 03 0000000000 0000000200 00 0262 02 0000000100 00'));
  expect(decode(wire, encode(wire, [a0, b1, a2]))).toEqual([a0, a2, b1]);
});

test('sends large pieces from where they are, however the message grows around them', () => {
  const wire = struct({ records: pieces, after: string });
  const value = { records: [Buffer.of(1), Buffer.alloc(100_000, 2)], after: 'é'.repeat(5000) };
  const out = new MessageWriter(4);
  wire.write(out, value);
  expect(out.pieces()).toContain(value.records[1]);
  expect(decode(wire, Buffer.concat(out.pieces()))).toEqual({ ...value, records: [Buffer.concat(value.records)] });
});

test("writes subscriptions and assignments as Kafka's consumers do", () => {
  const partitions = [{ topic: 't', partition: 4 }];
  const subscription = { topics: ['t'], owned: partitions, userData: Buffer.of(9) };
  const assignment = { partitions, userData: Buffer.of(9) };
  expect(encodeSubscription(subscription)).toEqual(
    hex('0001 00000001 000174 00000001 09 00000001 000174 00000001 00000004'),
  );
  expect(encodeAssignment(assignment)).toEqual(hex('0001 00000001 000174 00000001 00000004 00000001 09'));
  expect(decodeSubscription(encodeSubscription(subscription))).toEqual(subscription);
  expect(decodeAssignment(encodeAssignment(assignment))).toEqual(assignment);
});

test('refuses a list that claims more items than there are bytes', () => {
  expect(() => decode(array(int8), hex('ffffffff0f 00'))).toThrow('malformed');
});
