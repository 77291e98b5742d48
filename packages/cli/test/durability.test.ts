import { describe, expect, it } from 'vitest';
import { checkDurability } from '../src/doctor/durability';

function findingsFor(minInSync: number, partition: { replicas: number[]; inSync: number[]; leaderId?: number }) {
  const settings = { 'min.insync.replicas': String(minInSync) };
  const topic = { name: 't', presence: 'present', settings, partitions: [{ partition: 0, leaderId: 1, ...partition }] };
  const findings = checkDurability({ topics: [topic], cluster: { brokers: 3 } } as any);
  return findings.map(({ level, check }) => `${level} ${check}`);
}

describe("doctor's view of replicas", () => {
  it.each([
    [2, { replicas: [1, 2, 3], inSync: [1, 2, 3] }, []],
    [2, { replicas: [1, 2, 3], inSync: [1, 2] }, ['warning under-replicated']],
    [2, { replicas: [1, 2, 3], inSync: [1] }, ['error under-replicated']],
    [2, { replicas: [1, 2, 3], inSync: [1, 2], leaderId: -1 }, ['error under-replicated']],
    [1, { replicas: [1, 2, 3], inSync: [1, 2, 3] }, ['warning min-insync']],
    [3, { replicas: [1, 2, 3], inSync: [1, 2, 3] }, ['warning min-insync']],
  ])('with min.insync.replicas=%i and %j', (minInSync, partition, expected) => {
    expect(findingsFor(minInSync, partition)).toEqual(expected);
  });
});
