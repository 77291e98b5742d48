import { expect, test } from 'vitest';
import { crc32Partitioner, murmur2 } from '../../src/records/partitioners';

// From Utils.toPositive(Utils.murmur2(key)) in kafka-clients 4.4.0.
test.each([
  ['', 275646681],
  ['73', 1805412911],
  ['d89c', 4774570],
  ['6f0efb', 988846311],
  ['92f94d68', 591552866],
  ['fccc2c35f0', 1078096385],
  ['e5f12c55dd85', 1972921184],
  ['d5d9bef76808f3', 716077581],
  ['72e5900112b81927', 1121599033],
  ['ba5bb5f67e1bda28b4049bf0e4', 414635585],
  ['b15d7bf2fc0c34e9a99de4ef3bc2b17c8137ad659878f9e93df1f658367aca', 1284261655],
  ['ff', 1836015963],
  ['ffff', 504650720],
  ['ffffff', 1548199422],
  ['616363742d3130303030343132', 278033880],
])('murmur2 hashes 0x%s as the Java client does, wherever it sits in a buffer', (hex, hash) => {
  const bytes = Buffer.from(`aaaaaa${hex}bbbbbbbb`, 'hex');
  expect(murmur2(bytes, 3, bytes.length - 4)).toBe(hash);
});

// From rd_kafka_msg_partitioner_consistent in librdkafka, for 12 and 1,000,003 partitions.
test.each([
  ['', 0, 0],
  ['a', 3, 344195],
  ['acct-10000412', 3, 900875],
  ['shop-1093', 8, 455124],
  ['Zürich', 6, 746178],
  ['order/42', 0, 872472],
])('crc32Partitioner places "%s" as librdkafka does', (key, ofFew, ofMany) => {
  expect([12, 1_000_003].map((count) => crc32Partitioner(Buffer.from(key), count))).toEqual([ofFew, ofMany]);
});
