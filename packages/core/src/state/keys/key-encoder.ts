import { ByteWriter } from '../../bytes/byte-writer';
import { FlowRecord } from '../../records/stream-record';
import type { KeyPart, StoreKey } from '../store';
import { Span } from './span';
import { isList, writeKey } from './store-key';

/** Holds one key's bytes and hash. A `set` mostly follows a `get` of the same key, which is then encoded once. */
export class KeyEncoder {
  readonly key = new Span();
  hash = 0;
  private readonly out = new ByteWriter();
  private section: Span | undefined = undefined;
  private first: KeyPart | undefined = undefined;
  private second: KeyPart | undefined = undefined;

  encode(section: Span, key: StoreKey): Span {
    const parts = isList(key) ? key.length : 1;
    const first = isList(key) ? key[0] : key;
    const second = parts === 2 ? (key as KeyPart[])[1] : undefined;
    // Only what cannot have changed since.
    const isMemorable =
      first instanceof FlowRecord && (parts === 1 || typeof second === 'number' || typeof second === 'string');
    if (isMemorable && section === this.section && first === this.first && second === this.second) return this.key;
    const { out } = this;
    this.section = undefined;
    out.length = 0;
    section.writeTo(out);
    writeKey(key, out);
    this.hash = this.key.point(out, 0, out.length).hash();
    if (isMemorable) {
      this.section = section;
      this.first = first;
      this.second = second;
    }
    return this.key;
  }
}
