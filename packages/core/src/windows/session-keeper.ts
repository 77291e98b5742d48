import type { Keeper, Workbench } from './keeper';
import type { SessionWindows } from './windows';

/**
 * A key's earliest session has a timer no later than its closing. The timer does not follow each record that extends
 * the session: when it fires too early, it is set again.
 */
export function sessionKeeper<S>({ gap }: SessionWindows, bench: Workbench<S>): Keeper {
  const { store, timers, fold, merge, onUpdate, onClose } = bench;
  const closingOf = (end: number): number => end + gap + 1;
  return {
    add(record) {
      const { timestamp } = record;
      const leastOpenEnd = timers.now() - gap;
      // Open sessions are more than a gap apart, so at most two are within a gap of the record.
      const near = store
        .range({ prefix: record, from: Math.max(timestamp - gap, leastOpenEnd), limit: 2 })
        .map(({ key: [end], value: window }) => ({
          start: (end as number) - window.length,
          end: end as number,
          window,
        }))
        .filter(({ start }) => start <= timestamp + gap);
      const replaces = near.map(({ start, end }) => ({ start, end }));
      const end = Math.max(timestamp, replaces.at(-1)?.end ?? 0);
      if (end < leastOpenEnd) return false;

      const [first, second] = near.map(({ window }) => window);
      const before = second ? { ...second, value: merge(first.value!, second.value!) } : first;
      const after = fold(before, record, Math.min(timestamp, near[0]?.start ?? Infinity), end);
      for (const old of replaces) if (old.end !== end) store.delete([record, old.end]);
      store.set([record, end], after);
      if (!before) timers.add(record, 0, closingOf(end));
      onUpdate?.(record, end, after, replaces);
      return true;
    },

    onTimer(timer) {
      for (const { key, value } of store.range({ prefix: timer, limit: 2 })) {
        const end = key[0] as number;
        if (closingOf(end) > timer.timestamp) return timers.add(timer, 0, closingOf(end));
        store.delete([timer, end]);
        onClose?.(timer, end, value);
      }
    },
  };
}
