import { describe, expect, it, vi } from 'vitest';
import { lines, useProject } from './project';

const project = useProject();
const IMPORTS = `import * as r from 'rxactly'; import * as rx from 'rxjs';
  const [a, b, out] = ['a', 'b', 'out'].map((name) => r.topic(name, { key: r.text(), value: r.json() }));`;
const appOf = (name: string, body: string) =>
  project.write(`${name}.mjs`, `${IMPORTS}\nexport { out };\nexport default r.topology('app', ({ from }) => ${body});`);
const valuesOf = ({ json }: { json: any[] }) => json.map(({ value }) => value);

describe('dev', () => {
  it('runs TypeScript on a file as Windows saves it, and names the line of a dead letter', async () => {
    const payments = [
      '\ufeff{"id":"p1","account":"Zoë","cents":500}',
      '',
      '{"id":"p1","account":"Zoë","cents":500}',
      '{"id":"p2","account":"Zoë","cents":"many"}',
      '{"id":"p3","account":"Zoë","cents":2000}',
      '{"id":"p4","account":"Zoë","cents":250}',
    ];
    await project.write('payments.jsonl', payments.join('\r\n'));
    const { out, err } = await project.ok('dev bank.ts --input payments=payments.jsonl --key id');
    expect(out.trimEnd().split('\n').sort()).toEqual([
      'balances  "Zoë"  500',
      'balances  "Zoë"  750',
      expect.stringMatching(/^payments-dead {2}payments.jsonl, line 4 failed in step "from payments": .*"cents"/),
      'reviews  "p3"  "p3 is fine"',
    ]);
    expect(err).toMatch(/5 records in, 4 out/);
  });

  it('names a line that is no JSON, and runs nothing', async () => {
    const result = await project.rxactly('dev shop.mjs -i - -k id', { input: '{"id":1}\n\n{"id":2,}\n' });
    expect(result).toMatchObject({
      code: 2,
      out: '',
      err: expect.stringMatching(/standard input, line 3: .*not valid JSON/),
    });
  });

  it('names the line that a step fails on, in any partition, and the place in the code', async () => {
    const entries = Array.from({ length: 20 }, (_, id) => ({ id, isBad: id === 16 }));
    const { code, err } = await project.rxactly('dev shop.mjs -i - -k id --partitions 3', { input: lines(...entries) });
    expect(code).toBe(1);
    expect(err).toMatch(/standard input, line 17: Step "map".*Entry 16 is \\u001b\[31mbad.\n +at .*shop.mjs:\d+/);
  });

  it('says how to give keys, where a step needs them', async () => {
    const { err } = await project.rxactly('dev shop.mjs -i - -k id', { input: lines({ id: 1 }, { id: null }) });
    expect(err).toMatch(/line 2: The record has no key, and step "counts" works by key.*--key/);
  });

  it('reads files one after another, but in order of time if they have timestamps', async () => {
    const app = await appOf('merged', 'from([a, b]).pipe(r.to(out))');
    await project.write('a.jsonl', lines({ at: 1 }, { at: 3 }));
    await project.write('b.jsonl', lines({ at: 2 }, { at: 4 }));
    const order = async (flags: string) =>
      valuesOf(await project.ok(`dev ${app} --json -i b=b.jsonl -i a=a.jsonl ${flags}`)).map(({ at }) => at);
    expect(await order('')).toEqual([2, 4, 1, 3]);
    expect(await order('--timestamp at')).toEqual([1, 2, 3, 4]);
  });

  it('lets time pass for timers only when asked', async () => {
    const app = await appOf('delayed', `from(a).pipe(r.delay('1h', { name: 'wait' }), r.to(out))`);
    const input = lines({ key: 'k', value: 1 });
    expect((await project.ok(`dev ${app} -i - --json`, { input })).json).toEqual([]);
    expect((await project.ok(`dev ${app} -i - --json --now 2026-01-01 --advance 2h`, { input })).json).toEqual([
      { topic: 'out', partition: 0, offset: 0, timestamp: expect.any(Number), key: 'k', value: 1, headers: {} },
    ]);
  });

  it("waits for a handler's real work and for the delays of RxJS", async () => {
    const slow = 'r.call((n) => new Promise((done) => setTimeout(done, 50, n + 1)))';
    const app = await appOf('slow', `from(a).pipe(r.perRecord(${slow}, rx.delay(20_000)), r.to(out))`);
    expect(valuesOf(await project.ok(`dev ${app} -i - --json`, { input: lines(1, 2) }))).toEqual([2, 3]);
  });

  it('feeds a pattern, and prints a topic that a function picks', async () => {
    const app = await appOf('picking', `from(/^in-/, a).pipe(r.count({ name: 'n' }), r.to(() => b))`);
    const { out } = await project.ok(`dev ${app} -i in-eu=-`, { input: lines({ key: 'k', value: 0 }) });
    expect(out).toBe('b  "k"  1\n');
  });

  it('fills tables and global tables from files', async () => {
    await project.write('prices.jsonl', lines({ key: 'tea', value: 3 }));
    await project.write('rates.jsonl', lines({ key: 'tea', value: 10 }));
    const command = 'dev tables.mjs -i shop-prices=prices.jsonl -i shop-rates=rates.jsonl -i shop-in=-';
    expect((await project.ok(command, { input: lines({ key: 'tea', value: 2 }) })).out).toBe('shop-out  "tea"  60\n');
  });

  it('prints what a database sink would get, with no database', async () => {
    const input = lines({ key: 'a', value: { id: 1 } });
    expect((await project.ok('dev sinking.mjs -i -', { input })).out).toBe('sink entries  "a"  {"id":1}\n');
  });

  it('runs again when the input or imported code changes', { timeout: 120_000 }, async () => {
    await project.write('factor.ts', 'export const factor: number = 2;');
    await project.write('numbers.jsonl', lines(1));
    await project.write(
      'watched.ts',
      `${IMPORTS} import { factor } from './factor';
       export default r.topology('app', ({ from }) => from(a).pipe(r.map((n) => n * factor), r.to(out)));`,
    );
    const { seen, stop } = project.start('dev watched.ts -i numbers.jsonl --watch');
    const printed = (value: number) =>
      vi.waitFor(() => expect(seen.out, seen.err).toContain(`out  null  ${value}\n`), { timeout: 35_000 });
    await printed(2);
    await project.write('numbers.jsonl', lines(5));
    await printed(10);
    await project.write('factor.ts', 'export const factor: number = 3;');
    await printed(15);
    expect((await stop()).code).toBe(0);
  });
});
