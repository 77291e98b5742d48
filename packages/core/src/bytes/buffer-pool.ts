const LEAST_POOLED_BYTES = 32 << 10;
const MOST_SPARE_BYTES = 48 << 20;
const MOST_SPARES = 128;
const SPARE_MS = 5000;

const lent = new WeakSet<ArrayBufferLike>();
/** The longest unused first. */
const spares: ArrayBufferLike[] = [];
let spareBytes = 0;
let lastNeededAt = 0;

/**
 * V8 starts a full collection each time that buffers have grown by 8 MB, which on a backlog takes a tenth of the time.
 * So large ones are used again, if they are given back. If not, they are just garbage. The contents are undefined.
 */
export function borrowBuffer(size: number): Buffer {
  if (size < LEAST_POOLED_BYTES) {
    if (spareBytes > 0 && performance.now() - lastNeededAt > SPARE_MS) spares.length = spareBytes = 0;
    return Buffer.allocUnsafeSlow(size);
  }
  lastNeededAt = performance.now();
  const index = spares.findLastIndex(({ byteLength }) => byteLength >= size && byteLength < 2 * size);
  const memory = index < 0 ? Buffer.allocUnsafeSlow(size + (size >> 3)).buffer : spares.splice(index, 1)[0];
  if (index >= 0) spareBytes -= memory.byteLength;
  lent.add(memory);
  return Buffer.from(memory, 0, size);
}

export function isBorrowed(part: Uint8Array): boolean {
  return lent.has(part.buffer);
}

/** Gives back the buffer that `part` lies in, if it is borrowed. It stays intact until the running code has ended. */
export function giveBack({ buffer: memory }: ArrayBufferView): void {
  if (!lent.delete(memory) || memory.byteLength > MOST_SPARE_BYTES / 4) return;
  queueMicrotask(() => {
    spares.push(memory);
    spareBytes += memory.byteLength;
    while (spareBytes > MOST_SPARE_BYTES || spares.length > MOST_SPARES) spareBytes -= spares.shift()!.byteLength;
  });
}
