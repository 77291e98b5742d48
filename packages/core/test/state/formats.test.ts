import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import type { RecordKey } from '../../src/records/record-key';
import type { TaskState } from '../../src/state/task-state';
import { datedKey, entries, expiring, framedKeys, positions, values } from './fixtures/format-1';
import { diskIn, Rig, tempFolder } from './rig';

const fixture = (name: string) => readFileSync(new URL(`fixtures/format-1.${name}`, import.meta.url));
const changelog = JSON.parse(fixture('changelog.json').toString()) as {
  topicId: string;
  records: { key: string; value: string | null }[];
};

function expectWhole(task: TaskState) {
  expect(task.store(values).range()).toStrictEqual(entries.map(([key, value]) => ({ key, value })));
  expect(entries.map(([key]) => task.store(values).get(key))).toStrictEqual(entries.map(([, value]) => value));
  expect([5999, 6000].map((time) => task.store(expiring).get(datedKey(time)))).toEqual(['seen', undefined]);
  expect((task.store(expiring).range()[0].key[0] as RecordKey).value).toBe('#account');
  expect(task.positions().get('kept')).toEqual(positions);
}

test('a changelog of format 1 restores whole', async () => {
  const rig = await Rig.start([values, expiring], { keyCodec: framedKeys });
  const records = changelog.records.map(({ key, value }) => ({
    key: Buffer.from(key, 'hex'),
    value: value === null ? null : Buffer.from(value, 'base64'),
    timestamp: 0,
  }));
  rig.cluster.append(rig.changelog(), records);
  await rig.restore();
  expectWhole(rig.task);
});

test('a folder of format 1 opens whole, with no help from the changelog', async () => {
  const stateDir = tempFolder();
  mkdirSync(join(stateDir, 'app', 'unnamed'), { recursive: true });
  writeFileSync(join(stateDir, 'app', 'unnamed', 'state.mdb'), gunzipSync(fixture('mdb.gz')));
  const rig = new Rig([values, expiring], { disk: diskIn(stateDir), keyCodec: framedKeys });
  const topic = { name: rig.changelog().topic, id: changelog.topicId, partitions: 1 };
  vi.spyOn(rig.cluster, 'describeTopics').mockReturnValue([topic]);
  await rig.open();
  expectWhole(rig.task);
  await rig.close();
});
