import { giveBack, isBorrowed } from '@rxactly/core/bytes/buffer-pool';

/** One release for each reader of the frame that `part` lies in, or none if that is not a borrowed one. */
export function leaseFrame(part: Buffer, readers: number): (() => void)[] {
  if (!isBorrowed(part)) return [];
  const holding = new Set(Array(readers).keys());
  return [...holding].map((reader) => () => {
    if (holding.delete(reader) && holding.size === 0) giveBack(part);
  });
}
