import { ByteWriter } from '../bytes/byte-writer';
import type { Position } from '../log';
import type { Copy } from './copy';
import { Span } from './keys/span';
import { CHANGELOG_FORMAT } from './keys/store-key';
import { stateCodec } from './state-codec';

/** An entry that is written with every slice that changes a store. */
export interface Progress {
  readonly positions: readonly Position[];
  /** By section, for those that expire: no entry was set before this time. */
  readonly oldest: ReadonlyMap<string, number>;
}

/** No section's name can begin with this byte. */
export const PROGRESS_KEY = Buffer.of(CHANGELOG_FORMAT, 0xff);
const KEY = new Span(PROGRESS_KEY);
const HASH = KEY.hash();
const out = new ByteWriter();
const value = new Span();

export function readProgress(copy: Copy, committedOnly: boolean): Progress | undefined {
  const stored = copy.read(KEY, HASH, committedOnly);
  return stored && stateCodec<Progress>().decode(stored.bytes, stored.start, stored.start + stored.length);
}

export function writeProgress(copy: Copy, { positions, oldest }: Progress): void {
  out.length = 0;
  const plain = positions.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
  stateCodec<Progress>().encode({ positions: plain, oldest }, out);
  copy.table.put(KEY, HASH, value.point(out, 0, out.length));
}
