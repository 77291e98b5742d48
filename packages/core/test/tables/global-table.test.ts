import { expect, it } from 'vitest';
import { type Builder, bytes, deadLetter, int32, join, leftJoin, to, topic } from '../../src';
import {
  accounts,
  addBacklog,
  both,
  type Entry,
  entriesOf,
  messages,
  named,
  payments,
  results,
  start,
} from '../joins/rig';

const byValue = ({ from, globalTable }: Builder) =>
  from(payments).pipe(
    leftJoin(globalTable(accounts), (_, row) => row, { on: (account) => account }),
    to(results),
  );
const valuesOf = (app) => app.read(results).map(({ value }) => value);

it('is looked into by any key from any partition, and needs no topic of its own', async () => {
  const app = await start(byValue, { partitions: { payments: 2, accounts: 5 } });
  await app.send(accounts, messages(['a', 1], ['b', 2], ['c', 3], ['b', null]));
  await app.send(payments, messages(['k', 'a'], ['k', 'b'], ['k', 'c']));
  await app.send(accounts, messages(['a', 4]));
  await app.send(payments, messages([null, 'a']));
  expect(entriesOf(app)).toEqual([
    ['k', 1],
    ['k', null],
    ['k', 3],
    [null, 4],
  ]);
  expect(app.cluster.describeTopics().filter(({ name }) => name.startsWith('app.'))).toMatchObject([
    { name: 'app.starts' },
  ]);
});

it("goes by the record's key unless told otherwise, and gives each look-up its own copy", async () => {
  const numbered = (name: string) => topic(name, { key: int32(), value: results.value });
  const [rows, stream, out] = ['rows', 'stream', 'out'].map(numbered);
  const app = await start(({ from, globalTable }) =>
    from(stream).pipe(
      join(globalTable(rows), (value, row) => (row.push(value), row)),
      to(out),
    ),
  );
  await app.send(rows, { key: 0, value: ['row'] });
  await app.send(
    stream,
    [0, 1, 0].map((key) => ({ key, value: 'x' })),
  );
  expect(app.read(out).map(({ value }) => value)).toEqual([
    ['row', 'x'],
    ['row', 'x'],
  ]);
});

it('is loaded whole before the first record, however slow that is and whatever the timestamps', async () => {
  const app = await start(byValue, { partitions: { accounts: 40 } });
  await app.stop();
  const rows = Array.from({ length: 9000 }, (_, index): Entry => [`k${index % 300}`, index, 2000 + index]);
  addBacklog(app, accounts, rows);
  addBacklog(app, payments, [
    ['p', 'k0', 1],
    ['p', 'k299', 1],
  ]);
  app.cluster.setFaults({ fetchedBatches: () => 1, request: ({ kind }) => (kind === 'Fetch' ? { reply: 100 } : {}) });
  await app.crash();
  await app.advance(150);
  expect(app.status().state).toBe('restoring');
  await app.advance('5s');
  expect(valuesOf(app)).toEqual([8700, 8999]);
});

it('has the later row of a key that lies in two partitions', async () => {
  const app = await start(byValue, { partitions: { accounts: 2 } });
  await app.stop();
  const row = (key: string, timestamp: number) => ({
    key: Buffer.from(key),
    value: Buffer.from(`${timestamp}`),
    timestamp,
  });
  app.cluster.append({ topic: 'accounts', partition: 0 }, [row('a', 1), row('b', 4)]);
  app.cluster.append({ topic: 'accounts', partition: 1 }, [row('a', 2), row('b', 3)]);
  await app.crash();
  await app.send(payments, messages(['p', 'a'], ['p', 'b']));
  expect(valuesOf(app)).toEqual([2, 4]);
});

it('fails only the records that ask for a bad row, until it is replaced', async () => {
  const warnings: string[] = [];
  const logger = { warn: (line: string) => warnings.push(line), error() {} };
  const app = await start(byValue, { onError: deadLetter('dead'), logger });
  await app.send(topic('accounts', { key: accounts.key, value: bytes() }), { key: 'bad', value: Buffer.from('{') });
  await app.send(accounts, messages(['good', 1], [null, 2]));
  await app.send(payments, messages(['p', 'bad'], ['p', 'good']));
  await app.send(accounts, messages(['bad', 3]));
  await app.send(payments, messages(['p', 'bad']));
  expect(valuesOf(app)).toEqual([1, 3]);
  expect(entriesOf(app, named('dead'))).toEqual([['p', 'bad']]);
  expect(warnings.join()).toMatch(/leaves out records that have no key/);
  expect(app.read(named('dead'))[0].headers.entries.join()).toContain('row of global table "accounts" is bad');
});

it('stops the app when its topic is deleted', async () => {
  const app = await start(({ from, globalTable }) => from(payments).pipe(join(globalTable(accounts), both)));
  app.cluster.deleteTopic('accounts');
  await expect(app.advance(0)).rejects.toThrow('The topic of global table "accounts" was deleted');
});
