import { borrowBuffer } from '@rxactly/core/bytes/buffer-pool';
import { describe, expect, it } from 'vitest';
import { leaseFrame } from '../../src/protocol/frame-lease';

const LARGE = 2 ** 20;

describe('a large frame', () => {
  it('is used again only once every reader has released it', async () => {
    const frame = borrowBuffer(LARGE);
    const [first, second] = leaseFrame(frame.subarray(10), 2);
    first();
    first();
    await Promise.resolve();
    expect(borrowBuffer(LARGE).buffer === frame.buffer).toBe(false);
    second();
    second();
    await Promise.resolve();
    expect([borrowBuffer(LARGE), borrowBuffer(LARGE)].map(({ buffer }) => buffer === frame.buffer)).toEqual([
      true,
      false,
    ]);
  });

  it('is the only kind that is lent', () => {
    expect(leaseFrame(borrowBuffer(100), 1)).toEqual([]);
  });
});
