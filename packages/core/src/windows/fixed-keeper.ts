import type { KeyPart } from '../state/store';
import type { Keeper, Workbench } from './keeper';
import type { FixedWindows } from './windows';

/** Tumbling, hopping and calendar windows. Each has a timer at its end. */
export function fixedKeeper<S>(windows: FixedWindows, bench: Workbench<S>): Keeper {
  const { store, timers, fold, onUpdate, onClose } = bench;
  const key: KeyPart[] = ['', 0]; // one array for all records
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
        const after = fold(before, record, start);
        store.set(key, after);
        if (before === undefined) timers.add(record, 0, end);
        onUpdate?.(record, end, after);
      }
      return all[0].end > now;
    },

    onTimer(timer) {
      const end = timer.timestamp;
      onClose?.(timer, end, store.get([timer, end])!);
      store.delete([timer, end]);
    },
  };
}
