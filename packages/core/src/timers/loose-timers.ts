import { ByteReader } from '../bytes/byte-reader';
import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { RecordKey } from '../records/record-key';
import type { Store } from '../state/store';
import type { HeldWrites, TaskState } from '../state/task-state';
import type { StoredTimer } from './timers';

const PAGE_BYTES = 4096;

/** Gathers a slice's loose timers into pages: one entry of the queue holds the keys of many that are due together. */
export class LooseTimers implements HeldWrites {
  private readonly pending = new Map<number, { readonly full: Buffer[]; readonly out: ByteWriter }>();
  private nextPage = 0;

  constructor(
    private readonly queue: Store<StoredTimer>,
    private readonly state: TaskState,
    private readonly onQueued: (at: number) => void,
  ) {}

  add(key: RecordKey, at: number): void {
    let pages = this.pending.get(at);
    if (pages === undefined) {
      if (this.pending.size === 0) this.state.hold(this);
      this.pending.set(at, (pages = { full: [], out: new ByteWriter(256) }));
    }
    const { full, out } = pages;
    if (out.length >= PAGE_BYTES) {
      full.push(out.toBuffer());
      out.length = 0;
    }
    const { bytes, start, end } = key.bytesIn(key.codec);
    out.varint(end - start);
    out.copy(bytes, start, end);
  }

  // The timer of a record that was undone fires all the same.
  savepoint(): void {}
  rollBack(): void {}

  write(): void {
    for (const [at, { full, out }] of this.pending) {
      for (const keys of [...full, out.toBuffer()]) {
        while (this.queue.has([at, this.nextPage])) this.nextPage++;
        this.queue.set([at, this.nextPage++], { keys });
      }
      this.onQueued(at);
    }
    this.pending.clear();
  }
}

export function keysOfPage(page: Buffer, codec: Codec<unknown>): RecordKey[] {
  const keys: RecordKey[] = [];
  for (const reader = new ByteReader(page); reader.position < page.length;) {
    const length = reader.varint();
    keys.push(RecordKey.ofBytes(codec, page, reader.position, (reader.position += length)));
  }
  return keys;
}
