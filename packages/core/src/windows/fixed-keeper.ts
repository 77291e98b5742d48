import type { KeyPart } from '../state/store';
import type { Keeper, Keyed, Workbench } from './keeper';
import type { FixedWindows } from './windows';

/** Tumbling, hopping and calendar windows. Each has a timer at its end. */
export function fixedKeeper<S>(windows: FixedWindows, bench: Workbench<S>): Keeper {
  const { store, timers, fold, onUpdate, onClose } = bench;
  const key: KeyPart[] = ['', 0]; // one array for all records
  // Only final results have to come in order.
  const closeAt = onClose ? (record: Keyed, end: number) => timers.add(record, 0, end) : timers.addLoosely.bind(timers);
  return {
    add(record) {
      const now = timers.now();
      const all = windows.holding(record.timestamp);
      key[0] = record;
      for (let index = 0; index < all.length; index++) {
        const { start, end } = all[index];
        if (end <= now) continue;
        key[1] = end;
        const before = store.get(key);
        const after = fold(before, record, start, end);
        store.set(key, after);
        if (before === undefined) closeAt(record, end);
        onUpdate?.(record, end, after);
      }
      return all[0].end > now;
    },

    onTimer(timer) {
      const end = timer.timestamp;
      key[0] = timer;
      key[1] = end;
      const window = onClose && store.get(key);
      store.delete(key);
      if (window) onClose(timer, end, window);
    },
  };
}
