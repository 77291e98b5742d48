import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameSplitter } from '../../src/protocol/frame-splitter';
import { classicBytes, encode } from '../../src/protocol/schema';

const feeds = {
  'pushed to it': (splitter: FrameSplitter, bytes: Buffer) => (splitter.push(bytes), bytes.length),
  'read into its buffers': (splitter: FrameSplitter, bytes: Buffer) => {
    const count = bytes.copy(splitter.nextBuffer());
    splitter.received(count);
    return count;
  },
};

test.each(Object.entries(feeds))('finds the frames in a stream that is %s in any pieces', (_, feed) => {
  const size = fc.oneof(fc.integer({ min: 4, max: 12 }), fc.integer({ min: 4, max: 50_000 }));
  const piece = fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 70_000 }));
  const property = fc.property(fc.array(size), fc.array(piece, { minLength: 2 }), (sizes, cuts) => {
    const frames = sizes.map((length, index) => Buffer.alloc(length, `frame ${index}`));
    const stream = Buffer.concat(frames.map((frame) => encode(classicBytes, frame)));
    const found: Buffer[] = [];
    const splitter = new FrameSplitter((frame) => found.push(frame));
    for (let at = 0, turn = 0; at < stream.length; turn++)
      at += feed(splitter, stream.subarray(at, at + cuts[turn % cuts.length]));
    expect(found.map(String)).toEqual(frames.map(String));
  });
  fc.assert(property, { seed: 3 });
});

test.each(['HTTP/1.1 400', '\x15\x03\x03\x00\x02', '\xff\xff\xff\xff', '\0\0\0\0'])(
  'refuses a stream that begins %j',
  (start) => {
    expect(() => new FrameSplitter(() => {}).push(Buffer.from(start, 'latin1'))).toThrow("not in Kafka's protocol");
  },
);
