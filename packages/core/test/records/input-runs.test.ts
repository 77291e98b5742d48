import { expect, it } from 'vitest';
import { InputRuns } from '../../src/records/input-runs';
import { batchesOf } from '../../src/records/raw-record';

it('keeps the inputs of a chunk whole after the log has written over it', () => {
  const source = { topic: 't', topicId: '', partition: 0 };
  const values = Array.from({ length: 300 }, (_, n) => String(n).repeat(n === 100 ? 9000 : 40));
  const records = values.map((value) => ({
    key: Buffer.from('k'),
    value: Buffer.from(value),
    timestamp: 0,
    headers: { h: 'x' },
  }));
  const [batch] = batchesOf(source, records);
  const batches = [{ ...batch, baseOffset: 0, isAppendTime: false }];
  const chunk = {
    batches,
    nextOffset: 300,
    leaderEpoch: -1,
    stableOffset: 300,
    endOffset: 300,
    release: () => batch.bytes.fill(0),
  };

  const runs = new InputRuns(source, chunk, 2, undefined);
  const inputs = [];
  for (let run; (run = runs.next()).length > 0;) inputs.push(...run);

  expect(batch.bytes.every((byte) => byte === 0)).toBe(true);
  expect(
    inputs.map(({ bytes, valueStart, valueLength }) => bytes.toString('utf8', valueStart, valueStart + valueLength)),
  ).toEqual(values.slice(2));
  expect(inputs.every((input) => input.readHeaders().get('h') === 'x')).toBe(true);
});
