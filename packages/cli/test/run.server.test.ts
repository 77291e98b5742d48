import { describe, expect } from 'vitest';
import { lines, useProject } from './project';
import { commandFor, test, until } from './stage';

const project = useProject();

describe('run', () => {
  test('shares the work with a worker, logs JSON, serves its health, and stops cleanly on SIGTERM', async ({
    scene,
  }) => {
    await scene.create(2);
    await scene.send(50);
    await project.write(
      'settings/rxactly.config.ts',
      `export default { workers: 2 as number, sessionTimeout: '30s' };`,
    );
    const { start } = commandFor(project, scene, 'none');
    const { seen, stop } = start('run ../shop.mjs --monitor-port 0', {
      cwd: 'settings',
      env: { RXACTLY_INSTANCE: '' },
    });
    await scene.untilShares([1, 1]);
    await scene.untilDone();
    const { url } = await until(() => seen.json.find(({ url }) => url) ?? expect.fail(seen.out));
    await until(async () => expect((await fetch(new URL('readyz', url))).status).toBe(200));

    expect(await stop()).toMatchObject({ code: 0, err: '' });
    expect(new Set(seen.json.map(({ pid }) => pid)).size).toBe(2);
    expect(seen.json.at(-1)).toMatchObject({ level: 'info', app: scene.name, state: 'stopped' });
    expect((await scene.admin.describeGroups([scene.name])).groups[0].members).toEqual([]);
    await scene.expectExactlyOnce();
  });

  test('exits with 2 if a topic is missing, and with 1 if a record fails', async ({ scene }) => {
    const { rxactly, ok } = commandFor(project, scene);
    const missing = await rxactly('run shop.mjs');
    expect([missing.code, missing.json.at(-1)]).toMatchObject([2, { level: 'fatal', msg: /has no topic/ }]);

    await scene.create(1);
    await ok(`send shop.mjs ${scene.input} -k id`, { input: lines({ id: 1, isBad: true }) });
    const failed = await rxactly('run shop.mjs');
    expect(failed.code).toBe(1);
    expect(failed.json.at(-1).error).toMatchObject({
      name: 'RecordError',
      stack: expect.stringMatching(/shop.mjs:\d+/),
    });
  });

  test('runs every topology of the file, and stops all if one fails', async ({ scene }) => {
    await scene.create(1);
    await project.write(
      'both.mjs',
      `import { json, map, text, topic, topology } from 'rxactly';
       export { shop } from './shop.mjs';
       const output = topic(process.env.APP + '-out', { key: text(), value: json() });
       export const deps = () => ({ fail() { throw new Error('From deps'); } });
       export const next = topology(process.env.APP + '-next', ({ from, deps }) => from(output).pipe(map(() => deps.fail())));`,
    );
    await scene.send(1);
    const { code, out } = await commandFor(project, scene).rxactly('run both.mjs --log-format text');
    expect(code).toBe(1);
    expect(out).toContain(`info  "${scene.name}" is stopped.`);
    expect(out).toMatch(/fatal Step "map" of ".*-next" failed .*From deps/);
  });
});

describe('lag', () => {
  test('counts the records that wait, without markers, and tells their age and owner', async ({ scene }) => {
    await scene.create(2);
    const { ok, start } = commandFor(project, scene);
    const lag = async () => (await ok('lag shop.mjs --json')).json[0].topologies[0];
    const hourAgo = Date.now() - 3_600_000;
    const input = lines(...[1, 2, 3].map((value) => ({ key: 'a', value, timestamp: hourAgo + value })));
    await ok(`send shop.mjs ${scene.input}`, { input });

    const { members, partitions } = await lag();
    expect([members, partitions.map(({ records }: any) => records).sort()]).toEqual([0, [0, 3]]);
    const behind = partitions.find(({ records }: any) => records > 0);
    expect(behind).toMatchObject({ offset: null, endOffset: 4, isEstimate: false, owner: null });
    expect(behind.ms).toBeGreaterThan(3_599_000);
    expect((await ok('lag shop.mjs')).out).toMatch(
      /is not running, and is 3 records behind.\n(.*\n)+.* - +4 +3 +1h 0m +-/,
    );

    const { seen } = start('run shop.mjs --instance one');
    await until(() => expect(seen.out).toContain('is running'));
    await until(async () =>
      expect((await lag()).partitions).toMatchObject([0, 1].map(() => ({ records: 0, ms: 0, owner: 'one' }))),
    );
  });
});

describe('dead-letters', () => {
  test('lists the letters, and sends each back once', async ({ scene }) => {
    await Promise.all([scene.create(1), scene.createTopic(`${scene.name}-dead`, 1)]);
    const { ok, rxactly, runTo } = commandFor(project, scene, 'letters');
    await ok(`send shop.mjs ${scene.input} -k id`, { input: lines({ id: 1, isBad: true }, { id: 2 }) });
    await runTo(1);

    expect((await ok('dead-letters list shop.mjs')).out).toMatch(
      /waiting .*-in 0:0 +"1" +map +Entry 1 is \\u001b\[31mbad/,
    );
    const unasked = await rxactly('dead-letters redrive shop.mjs');
    expect(unasked).toMatchObject({
      code: 2,
      out: expect.stringMatching(/-dead .*-in +1\n/),
      err: expect.stringMatching(/--yes/),
    });
    expect((await ok('dead-letters redrive shop.mjs --yes --json')).json).toMatchObject([{ sent: 1, skipped: [] }]);
    expect((await ok('dead-letters redrive shop.mjs --yes')).out).toMatch(/No dead letter is waiting/);
    expect((await ok('dead-letters list shop.mjs --all --json')).json).toMatchObject([
      {
        status: 'resent',
        step: 'map',
        from: { topic: scene.input, offset: 0 },
        key: '1',
        value: { id: 1 },
        headers: {},
      },
    ]);

    const mended = commandFor(project, scene, 'letters,lenient');
    await mended.runTo(2);
    expect((await mended.values()).map(({ id }) => id).sort()).toEqual([1, 2]);
  });
});
