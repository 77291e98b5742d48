import type { Disk } from './disk';

/** A disk for tests and simulations. It keeps its contents from one opening to the next. */
export function memoryDisk(): Disk {
  let latest = new Map<number, Buffer>();
  return {
    open() {
      const pages = (latest = new Map(latest));
      return Promise.resolve({
        read: (page) => pages.get(page),
        list: (from, to) => [...pages.keys()].filter((page) => page >= from && page < to).sort((a, b) => a - b),
        write(changes) {
          for (const [page, bytes] of changes) {
            if (bytes) pages.set(page, bytes);
            else pages.delete(page);
          }
          return Promise.resolve();
        },
        clear: () => Promise.resolve(pages.clear()),
        close: () => Promise.resolve(),
      });
    },
  };
}
