import { describe, expect, it } from 'vitest';
import { allocateFrame, leaseFrame } from '../../src/protocol/frame-pool';

const LARGE = 2 ** 20;

describe('a large frame', () => {
  it('is used again only once every reader has released it', () => {
    const frame = allocateFrame(LARGE);
    const [first, second] = leaseFrame(frame.subarray(10), 2);
    first();
    first();
    expect(allocateFrame(LARGE).buffer === frame.buffer).toBe(false);
    second();
    second();
    expect([allocateFrame(LARGE), allocateFrame(LARGE)].map(({ buffer }) => buffer === frame.buffer)).toEqual([
      true,
      false,
    ]);
  });

  it('is the only kind that is lent', () => {
    expect(leaseFrame(allocateFrame(100), 1)).toEqual([]);
  });
});
