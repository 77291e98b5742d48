import type { MemberAssignment, MemberSubscription } from '@rxactly/core/log/index';
import { partitionNumbers } from './partitions';
import { classicArray, classicBytes, classicString, classicStruct, decode, encode, int16, int32 } from './schema';

// The standard consumer encoding, which Kafka's tools read to show members and lag. Later versions only add fields at
// the end.
const VERSION = 1;
const partitions = partitionNumbers(
  classicArray(classicStruct({ topic: classicString, partitions: classicArray(int32) })),
);
const subscription = classicStruct({
  version: int16,
  topics: classicArray(classicString),
  userData: classicBytes,
  owned: partitions,
});
const assignment = classicStruct({ version: int16, partitions, userData: classicBytes });

export function encodeSubscription(value: MemberSubscription): Buffer {
  return encode(subscription, { ...value, version: VERSION });
}

export function decodeSubscription(bytes: Buffer): MemberSubscription {
  const { topics, owned, userData } = decode(subscription, bytes);
  return { topics, owned, userData };
}

export function encodeAssignment(value: MemberAssignment): Buffer {
  return encode(assignment, { ...value, version: VERSION });
}

export function decodeAssignment(bytes: Buffer): MemberAssignment {
  if (bytes.length === 0) return { partitions: [], userData: bytes };
  const { partitions, userData } = decode(assignment, bytes);
  return { partitions, userData };
}
