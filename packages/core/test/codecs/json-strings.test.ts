import { expect, it } from 'vitest';
import { ByteWriter } from '../../src/bytes/byte-writer';
import { writeJson } from '../../src/codecs/json-writer';

it('writes short and long text as JSON.stringify does', () => {
  const specials = [...Array.from({ length: 256 }, (_, code) => String.fromCharCode(code)), ...'\u2028\uffff💳'];
  const texts = [...specials, '\ud83d', '\udcb3'].flatMap((special) => [`a${special}`, `${'a'.repeat(100)}${special}`]);
  const out = new ByteWriter();
  writeJson(texts, out);
  expect(out.toBuffer().toString()).toBe(JSON.stringify(texts));
});
