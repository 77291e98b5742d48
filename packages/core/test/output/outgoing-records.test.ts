import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { text } from '../../src/codecs/text';
import { BATCH_HEADER_BYTES } from '../../src/log';
import { Destination } from '../../src/output/destination';
import { OutgoingRecords } from '../../src/output/outgoing-records';
import { rawRecordsOf } from '../../src/records/raw-record';
import { systemClock } from '../../src/time/clock';

const MAX_BATCH_BYTES = 400;
const destination = new Destination(
  { name: 't', id: '', partitions: 2 },
  { 'max.message.bytes': String(MAX_BATCH_BYTES) },
  systemClock,
);
const route = { destination, key: text(), value: text(), partitioner: (key) => Number(String(key)) };

function contentsOf(records) {
  return records.batches().flatMap((batch) => {
    expect(BATCH_HEADER_BYTES + batch.end - batch.start).toBeLessThanOrEqual(MAX_BATCH_BYTES);
    const read = rawRecordsOf({ batches: [{ ...batch, baseOffset: 0, isAppendTime: false }] });
    expect(read.map(({ offset }) => offset)).toEqual(read.map((_, index) => index));
    expect(batch.maxTimestamp).toBe(Math.max(...read.map(({ timestamp }) => timestamp)));
    return read.map(({ key, value, timestamp }) => ({ key: String(key), value: String(value), timestamp }));
  });
}

describe('outgoing records', () => {
  it('are exactly those that were added and not taken back, in batches that fit', () => {
    const record = fc.record({
      key: fc.constantFrom('0', '1'),
      value: fc.nat(340).map((n) => 'v'.repeat(n)),
      timestamp: fc.integer({ min: 0, max: 2 ** 44 }),
    });
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.array(record, { maxLength: 4 }), fc.boolean())), (inputs) => {
        const records = new OutgoingRecords();
        const kept = [];
        for (const [outputs, isTakenBack] of inputs) {
          records.savepoint();
          for (const output of outputs) {
            if (output.value.length > 313) expect(() => records.addNew(route, output)).toThrow(/max\.message\.bytes/);
            else records.addNew(route, output);
          }
          if (isTakenBack) records.rollBack();
          else kept.push(...outputs.filter(({ value }) => value.length <= 313));
        }
        const copy = new OutgoingRecords();
        copy.absorb(records);
        const expected = kept.toSorted((a, b) => Number(a.key) - Number(b.key));
        expect([contentsOf(records), contentsOf(copy)]).toEqual(
          [expected, expected].map((all) => all.map((one) => ({ ...one }))),
        );
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
