import { expect, test } from 'vitest';
import { checkPartitions, errorOf, TransientError } from '../../src/protocol/errors';

const purpose = { action: 'write', needs: 'Write' } as const;
const answers = (...codes: number[]) => codes.map((code, partition) => ({ topic: 't', partition, code }));

test.each([
  ['unavailable', [2, 3, 5, 6, 7, 13, 14, 15, 16, 19, 20, 51, 56, 74, 75, 88, 100]],
  ['fenced', [45, 47, 48, 49, 59, 90, 120]],
  ['too-large', [10, 18]],
  ['invalid-record', [32, 87]],
  ['denied', [29, 30, 31, 53]],
  ['unusable', [35, 43, 50]],
  ['unexpected', [-1, 9999]],
])('gives %s for the codes %j, and retries only what is unavailable', (kind, codes) => {
  for (const code of codes) {
    expect(errorOf(code, purpose)).toMatchObject({ kind, code });
    expect(errorOf(code, purpose) instanceof TransientError).toBe(kind === 'unavailable');
  }
});

test('blames the partition whose failure is the cause, and cannot be retried', () => {
  const failed = answers(55, 3, 29, 0);
  expect(() => checkPartitions(failed, failed, purpose)).toThrow(
    expect.objectContaining({ kind: 'denied', partition: 2 }),
  );
});

test('does not take a partition that the answer leaves out for a success', () => {
  expect(() => checkPartitions(answers(0, 0), answers(0), purpose)).toThrow('leaves out topic "t", partition 1');
});
