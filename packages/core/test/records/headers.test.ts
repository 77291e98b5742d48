import { expect, it } from 'vitest';
import { ByteWriter } from '../../src/bytes/byte-writer';
import { RecordHeaders, writeHeaders } from '../../src/records/headers';
import { readHeaders } from '../../src/records/record-cursor';

it('reads the names of each record, however like those of the one before', () => {
  for (const name of ['type', 'typo', 'typ', '', 'Ã©', 'é', 'type']) {
    const headers = RecordHeaders.from({ [name]: ['a', null, ''] });
    const out = new ByteWriter();
    writeHeaders(headers, out);
    const read = readHeaders(out.bytes, 0, out.length);
    out.bytes.fill(0);
    expect(read.entries).toEqual(headers.entries);
  }
});
