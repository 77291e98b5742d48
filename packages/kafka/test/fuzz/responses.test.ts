import * as group from '@rxactly/core/group/protocol';
import { RxactlyError } from '@rxactly/core/errors';
import fc from 'fast-check';
import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decodeAssignment, decodeSubscription } from '../../src/protocol/consumer-protocol';
import { FrameSplitter } from '../../src/protocol/frame-splitter';
import { FetchById, REQUIRED_APIS } from '../../src/protocol/messages';
import { classicBytes, decode, encode } from '../../src/protocol/schema';
import { mutationsOf, runs } from './mutations';

type Decoder = (bytes: Buffer) => unknown;

/** How many values there are in a decoded message. Undefined if it is refused as it should be. */
function sizeOf(read: Decoder, bytes: Buffer): number | undefined {
  const count = (value: unknown): number =>
    value instanceof Object && !Buffer.isBuffer(value)
      ? Object.values(value).reduce<number>((sum, part) => sum + count(part), 1)
      : 1;
  try {
    return count(read(bytes));
  } catch (error) {
    if (error instanceof RxactlyError) return undefined;
    throw error;
  }
}

function fuzz(read: Decoder, samples: Buffer[]) {
  const outcomes = new Set<boolean>();
  const property = fc.property(mutationsOf(samples), (bytes) => {
    const size = sizeOf(read, bytes);
    outcomes.add(size === undefined);
    return (size ?? 0) <= 4 + 2 * bytes.length;
  });
  fc.assert(property, runs(500));
  expect(outcomes.size).toBe(2);
}

/** Grows messages that hold ever more lists and items, from one of zeros, each cut to the bytes that are read. */
function samplesFor(read: Decoder): Buffer[] {
  const samples = [Buffer.alloc(400)];
  let largest = sizeOf(read, samples[0])!;
  const edits = fc.sample(fc.tuple(fc.noBias(fc.nat(150)), fc.integer({ min: 1, max: 3 })), { seed: 1, numRuns: 600 });
  for (const [at, byte] of edits) {
    const grown = Buffer.from(samples.at(-1)!).fill(byte, at, at + 1);
    const size = sizeOf(read, grown) ?? 0;
    if (size > largest) [samples[samples.length], largest] = [grown, size];
  }
  return samples.slice(-4).map((sample) => {
    let length = 1;
    while (sizeOf(read, sample.subarray(0, length)) === undefined) length += 8;
    return sample.subarray(0, length);
  });
}

test.each<[string, Decoder]>([
  ...[...REQUIRED_APIS, FetchById].map((api): [string, Decoder] => [
    `answer to ${api.name} ${api.version}`,
    (bytes) => decode(api.response, bytes),
  ]),
  ['subscription', decodeSubscription],
  ['assignment', decodeAssignment],
])('a damaged %s gives a value in proportion to its bytes, or a clear error', (_, read) => {
  fuzz(read, samplesFor(read));
});

test("another member's damaged data gives a value or a clear error", () => {
  const sample = Buffer.concat([Buffer.of(1), deflateSync(JSON.stringify({ basis: 'b', peers: [] }))]);
  fuzz((userData) => group.decodeAssignment({ partitions: [], userData }), [sample]);
});

test('a damaged stream gives frames or a clear error', () => {
  const stream = Buffer.concat(['first', 'second', 'third'].map((text) => encode(classicBytes, Buffer.from(text))));
  fuzz(
    (bytes) => {
      const frames: Buffer[] = [];
      const splitter = new FrameSplitter((frame) => frames.push(frame));
      for (let at = 0; at < bytes.length; at += 7) splitter.push(bytes.subarray(at, at + 7));
      return frames;
    },
    [stream],
  );
});
