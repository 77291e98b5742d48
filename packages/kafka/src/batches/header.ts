/** Where the fields of a version 2 record batch lie. */
export const At = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
} as const;

/** The length counts from the field after it. */
export const LENGTH_END = At.leaderEpoch;
export const MAGIC = 2;

export const Attribute = { compression: 0x07, appendTime: 0x08, transactional: 0x10, control: 0x20 } as const;
