import type { Keeper, Keyed, Workbench } from './keeper';
import type { StoredWindow } from './stored-window';
import type { SlidingWindows } from './windows';

/**
 * As a window slides, what it holds changes only where a record enters or has just left. The store has the window at
 * each such end, also if it is empty, so a new one begins as a copy of the one before it, and no record is kept. For
 * that, a key's last closed window stays until the next closes.
 */
export function slidingKeeper<S>({ size }: SlidingWindows, bench: Workbench<S>): Keeper {
  const { store, timers, fold, onUpdate, onClose } = bench;

  const previous = (owner: Keyed, end: number): { end: number; window: StoredWindow<S> } | undefined => {
    const [entry] = store.range({ prefix: owner, to: end, reverse: true, limit: 1 });
    return entry && { end: entry.key[0] as number, window: entry.value };
  };

  /** Sees to it that there is a window at this end. Returns it if it has only now come into view. */
  const define = (record: Keyed, end: number, isHidden?: true): StoredWindow<S> | undefined => {
    const known = store.get([record, end]);
    if (known && (isHidden || !known.isHidden)) return undefined;
    const model = known ? { end, window: known } : previous(record, end);
    const value = model?.window.value;
    const quiet = value === undefined ? size : model!.window.quiet + end - model!.end;
    const window = { length: size, quiet, value, isHidden };
    store.set([record, end], window);
    if (!known) timers.add(record, 0, end + 1);
    return window;
  };

  return {
    add(record) {
      const { timestamp } = record;
      const now = timers.now();
      const enters = Math.max(timestamp, size);
      const hasLeft = timestamp + size + 1;
      if (hasLeft <= now) return false;
      const isInTime = enters >= now;
      const from = Math.max(enters, now);
      const following = define(record, hasLeft);
      // A window that is defined later may hold a late record, although the record's own window has closed.
      const isFirstNew = define(record, from, isInTime ? undefined : true) !== undefined;

      const added: [end: number, window: StoredWindow<S>][] = [];
      for (const { key, value: before } of store.range({ prefix: record, from, to: hasLeft, reverse: true })) {
        const end = key[0] as number;
        const after = fold(before, record, end - size, end);
        store.set([record, end], before.isHidden ? { ...after, isHidden: true } : after);
        if (before.isHidden) continue;
        if (before.value === undefined || (end === from && isFirstNew)) added.push([end, after]);
        else onUpdate?.(record, end, after);
      }
      if (following?.value !== undefined) added.push([hasLeft, following]);
      for (const [end, window] of added) onUpdate?.(record, end, window);
      return isInTime;
    },

    onTimer(timer) {
      const end = timer.timestamp - 1;
      const window = store.get([timer, end])!;
      const before = previous(timer, end);
      if (before) store.delete([timer, before.end]);
      if (window.value === undefined) store.delete([timer, end]);
      else if (!window.isHidden) onClose?.(timer, end, window);
    },
  };
}
