import { deadLetter, json, nullable, text, topic, topology } from 'rxactly';
import type { UpsertOptions } from 'rxactly/postgres';
import { expect, it } from 'vitest';
import { rig, until } from '../support/rig';
import type { SqlSystem } from './system';

export async function mirrorScene(
  { db, query }: SqlSystem,
  definition: string,
  options: Partial<UpsertOptions<any>> = {},
) {
  const r = rig();
  const table = `${r.name} mirror`;
  await query(`CREATE TABLE "${table}" (${definition})`);
  const changes = topic<any, any>('payments', {
    key: Array.isArray(options.key) ? json() : text(),
    value: nullable(json()),
  });
  const sink = db.upsert<any, any>({ name: 'mirror', table, key: 'id', columns: ['name'], ...options });
  return {
    ...r,
    put: (key: string | null, value: unknown) => r.append('payments', 0, key, value),
    run: () => r.start(topology(r.name, ({ from }) => from(changes).pipe(sink), { onError: deadLetter('dead') })),
    holds: (rows: object[]) =>
      until(async () => expect(await query(`SELECT * FROM "${table}" ORDER BY 1, 2`)).toEqual(rows)),
    deadKeys: (keys: unknown[]) =>
      until(() =>
        expect(
          r
            .read('dead')
            .map(({ key }) => key)
            .sort(),
        ).toEqual(keys),
      ),
  };
}

export function upsertSuite(system: SqlSystem) {
  it("upsert keeps each key's last value, and deletes on a tombstone", async () => {
    const s = await mirrorScene(system, 'id VARCHAR(9) PRIMARY KEY, name TEXT, "order" INT', {
      columns: ['name', 'order'],
    });
    const odd = `'); DROP TABLE x; -- \\ ? $1 é😀`;
    s.put('a', { name: 'first', order: 1 });
    s.put('a', { name: odd, ignored: true });
    s.put('b', { name: 'gone' });
    s.put('b', null);
    s.put('c', null);
    s.put('c', { name: 'back', order: 3 });
    await s.run();
    await s.holds([
      { id: 'a', name: odd, order: null },
      { id: 'c', name: 'back', order: 3 },
    ]);
    s.put('a', null);
    s.put('c', { order: 4 });
    await s.holds([{ id: 'c', name: null, order: 4 }]);
  });

  it('upsert takes a key of several columns, and JSON', async () => {
    const definition = 'shop INT, sku VARCHAR(9), tags JSON, PRIMARY KEY (shop, sku)';
    const s = await mirrorScene(system, definition, { key: ['shop', 'sku'], columns: ['tags'] });
    const key = (shop: number, sku: string) => JSON.stringify({ shop, sku });
    for (const [shop, sku] of [
      [1, 'x'],
      [1, 'y'],
      [2, 'x'],
    ] as const)
      s.put(key(shop, sku), { tags: [] });
    await s.run();
    const tagsOf = async () => {
      const rows = await system.query(`SELECT * FROM "${s.name} mirror" ORDER BY 1, 2`);
      return rows.map(
        ({ shop, sku, tags }) =>
          `${shop}${sku}${(typeof tags === 'string' ? tags : JSON.stringify(tags)).replaceAll(' ', '')}`,
      );
    };
    await until(async () => expect(await tagsOf()).toEqual(['1x[]', '1y[]', '2x[]']));
    s.put(key(1, 'x'), null);
    s.put(key(2, 'x'), { tags: { a: [1] } });
    await until(async () => expect(await tagsOf()).toEqual(['1y[]', '2x{"a":[1]}']));
  });

  it('upsert sets aside the rows that do not fit, and only those', async () => {
    const s = await mirrorScene(system, 'id VARCHAR(9) PRIMARY KEY, name VARCHAR(5) NOT NULL UNIQUE');
    s.put('a', { name: 'Ann' });
    s.put('long', { name: 'Bartholomew' });
    s.put('none', {});
    s.put(null, { name: 'Cy' });
    s.put('taken', { name: 'Ann' });
    s.put('z', { name: 'Zoe' });
    await s.run();
    await s.holds([
      { id: 'a', name: 'Ann' },
      { id: 'z', name: 'Zoe' },
    ]);
    await s.deadKeys(['long', 'none', null, 'taken']);
  });

  it('upsert writes a batch that is too large for one statement', async () => {
    const s = await mirrorScene(system, 'id INT PRIMARY KEY, name TEXT', { size: 5000 });
    for (let id = 0; id < 4500; id++) s.put(String(id), { name: 'n' });
    await s.run();
    await until(async () => expect(await system.query(`SELECT id FROM "${s.name} mirror"`)).toHaveLength(4500));
    for (let id = 1; id < 4500; id++) s.put(String(id), null);
    await s.holds([{ id: 0, name: 'n' }]);
  });

  it('upsert stops the app if the key is not unique in the table', async () => {
    const s = await mirrorScene(system, 'id VARCHAR(9), name TEXT');
    s.put('a', { name: 'Ann' });
    expect(await (await s.run()).failure).toMatchObject({ cause: { name: 'ConfigError' } });
  });
}
