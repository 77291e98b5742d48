const LEAST_POOLED_BYTES = 2 ** 19;
const MOST_POOLED_BYTES = 2 ** 24;
const MOST_SPARE = 6;
const SPARE_MS = 5000;

const pooled = new WeakSet<ArrayBufferLike>();
const spare: ArrayBufferLike[] = [];
let lastNeededAt = 0;

/**
 * V8 starts a full collection each time that buffers have grown by 8 MB, which on a backlog takes a tenth of the time.
 * So large frames are used again, if all of their readers say that they are done. If not, they are just garbage.
 */
export function allocateFrame(size: number): Buffer {
  if (size < LEAST_POOLED_BYTES || size > MOST_POOLED_BYTES) {
    if (spare.length > 0 && performance.now() - lastNeededAt > SPARE_MS) spare.length = 0;
    return Buffer.allocUnsafe(size);
  }
  lastNeededAt = performance.now();
  const index = spare.findLastIndex(({ byteLength }) => byteLength >= size && byteLength < 4 * size);
  const memory = index < 0 ? Buffer.allocUnsafeSlow(Math.ceil(1.125 * size)).buffer : spare.splice(index, 1)[0];
  pooled.add(memory);
  return Buffer.from(memory, 0, size);
}

/** One release for each reader of the frame that `part` lies in, or none if that is not a pooled one. */
export function leaseFrame(part: Buffer, readers: number): (() => void)[] {
  const memory = part.buffer;
  if (!pooled.delete(memory)) return [];
  const holding = new Set(Array(readers).keys());
  return [...holding].map((reader) => () => {
    if (!holding.delete(reader) || holding.size > 0) return;
    if (spare.push(memory) > MOST_SPARE) spare.shift();
  });
}
