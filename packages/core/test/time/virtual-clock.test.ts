import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sleep } from '../../src/time/clock';
import { VirtualClock } from '../../src/time/virtual-clock';

describe('a virtual clock', () => {
  it('calls back by due time, then in the order of asking, and never what was cancelled', async () => {
    const timers = fc.array(fc.record({ ms: fc.nat(20), isCancelled: fc.boolean() }), { size: 'medium' });
    const property = fc.asyncProperty(timers, async (planned) => {
      const clock = new VirtualClock(0);
      const fired: number[][] = [];
      planned.forEach(({ ms, isCancelled }, index) => {
        const cancel = clock.after(ms, () => fired.push([clock.now(), index]));
        if (isCancelled) cancel();
      });
      await clock.advance(20);
      const expected = planned.flatMap(({ ms, isCancelled }, index) => (isCancelled ? [] : [[ms, index]]));
      expect(fired).toEqual(expected.sort((a, b) => a[0] - b[0]));
    });
    await fc.assert(property, { seed: 1 });
  });

  it('lets a chain of promises of any length finish before the next callback', async () => {
    const clock = new VirtualClock();
    const order: string[] = [];
    clock.soon(async () => {
      for (let step = 0; step < 1000; step++) await null;
      order.push('chain');
    });
    clock.soon(() => order.push('next'));
    await clock.settle();
    expect(order).toEqual(['chain', 'next']);
  });

  it('settles without letting time pass, and advances by exactly the duration', async () => {
    const clock = new VirtualClock(0);
    const fired: number[] = [];
    clock.soon(() => clock.soon(() => fired.push(clock.now())));
    clock.after(1, () => fired.push(clock.now()));
    await clock.settle();
    expect([fired, clock.nextDue]).toEqual([[0], 1]);
    await clock.advance('7d');
    expect([fired, clock.now()]).toEqual([[0, 1], 604_800_000]);
  });

  it('runs until a promise settles, for several callers at once', async () => {
    const clock = new VirtualClock(0);
    const woken = (ms: number) => clock.run(sleep(clock, ms)).then(() => clock.now());
    expect(await Promise.all([woken(30), woken(10)])).toEqual([30, 10]);
    await expect(clock.run(new Promise(() => {}), '1s')).rejects.toThrow('still pending after 1000 ms');
  });

  it('rejects with what a callback throws, and can go on', async () => {
    const clock = new VirtualClock(0);
    clock.after(5, () => {
      throw new Error('broken');
    });
    await expect(clock.advance(10)).rejects.toThrow('broken');
    await clock.advance(10);
    expect(clock.now()).toBe(15);
  });
});

describe('a child clock', () => {
  it('holds callbacks while paused, and makes them in order on resuming', async () => {
    const clock = new VirtualClock(0);
    const child = clock.child();
    const fired: string[] = [];
    child.after(2, () => fired.push(`b at ${child.now()}`));
    child.after(1, () => fired.push(`a at ${child.now()}`));
    const cancel = child.after(3, () => fired.push('cancelled while held'));
    child.pause();
    await clock.advance(50);
    expect(fired).toEqual([]);
    cancel();
    child.resume();
    await clock.settle();
    expect(fired).toEqual(['a at 50', 'b at 50']);
  });

  it('never calls back once cut off, and leaves no timer behind', async () => {
    const clock = new VirtualClock(0);
    const child = clock.child();
    const fired: string[] = [];
    child.soon(() => fired.push('soon'));
    child.after(10, () => fired.push('before'));
    child.cut();
    child.after(10, () => fired.push('after'));
    await clock.settle();
    expect([fired, clock.nextDue]).toEqual([[], Infinity]);
  });
});
