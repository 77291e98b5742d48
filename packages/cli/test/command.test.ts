import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import manifest from '../../../package.json';
import { lines, useProject } from './project';

const project = useProject();

describe('the command', () => {
  it('lists its commands without loading the engine', async () => {
    const spy = await project.write('spy.cjs', `process.on('exit', () => console.error(Object.keys(require.cache)));`);
    const { out, err } = await project.ok('--help', { env: { NODE_OPTIONS: `--require ./${spy}` } });
    for (const name of ['run', 'dev', 'describe', 'doctor', 'lag', 'tail', 'send', 'dead-letters', 'reset'])
      expect(out).toMatch(new RegExp(`^  ${name} `, 'm'));
    expect(err).toMatch(/commander/);
    expect(err).not.toMatch(/engine|rxjs|kafkajs|tsx|pino/);
    expect((await project.ok('--version')).out).toBe(`${manifest.version}\n`);
  });

  it.each([
    ['descibe bank.ts', /Did you mean describe/],
    ['run shop.mjs --workers many', /--workers.*whole number/],
    ['describe nowhere.ts', /There is no file nowhere.ts/],
    ['describe typed.mjs', /typed.mjs exports no topology/],
    ['describe shop.mjs --topology bank', /no topology "bank". It has "shop"/],
    ['lag shop.mjs', /Which cluster\? Give --brokers/],
  ])('exits with 2 on: %s', async (command, message) => {
    expect(await project.rxactly(command)).toMatchObject({ code: 2, out: '', err: expect.stringMatching(message) });
  });

  it('reports an error as JSON with --json', async () => {
    const { err } = await project.rxactly('describe nowhere.ts --json');
    expect(JSON.parse(err)).toEqual({ error: { name: 'UsageError', message: 'There is no file nowhere.ts.' } });
  });

  it('points at the line on which the file throws', async () => {
    await project.write('throws.mts', `type Unused = number;\n\nthrow new Error('No luck');\n`);
    const { code, err } = await project.rxactly('describe throws.mts');
    expect([code, err]).toEqual([2, expect.stringMatching(/Could not load throws.mts: No luck\n.*throws.mts:3:/)]);
  });

  it('does not let the file start the app by itself', async () => {
    const code = `import { run } from 'rxactly'; import { shop } from './shop.mjs'; await run(shop, { kafka: {} });`;
    const { err } = await project.rxactly(`describe ${await project.write('starts.mjs', code)}`);
    expect(err).toMatch(/starts.mjs calls run\(\)/);
  });

  it('loads CommonJS, keeps what it prints out of the results, and ends though it left a timer', async () => {
    await project.write(
      'old.cjs',
      `const { json, text, to, topic, topology } = require('rxactly');
       const [a, b] = ['a', 'b'].map((name) => topic(name, { key: text(), value: json() }));
       console.log('Hello');
       setInterval(() => {}, 1000);
       module.exports = { one: topology('one', ({ from }) => from(a).pipe(to(b))), two: topology('two', ({ from }) => from(b).pipe(to(a))) };`,
    );
    const { json, err } = await project.ok('describe old.cjs --json');
    expect(json[0].topologies.map(({ name }: any) => name)).toEqual(['one', 'two']);
    expect(err).toBe('Hello\n');
    expect((await project.rxactly('dev old.cjs -i a=-')).err).toMatch(/exports "one", "two". Choose one/);
  });

  it("hands over to the file's own copy of rxactly, so that their classes are the same", async () => {
    const global = join(project.folder, 'global/rxactly');
    await cp(project.installed, global, { recursive: true });
    await project.write(
      'permanent.mjs',
      `import { deadLetter, json, map, PermanentError, retryLater, text, topic, topology } from 'rxactly';
       const fail = () => { throw new PermanentError('Declined'); };
       export default topology('app', ({ from }) => from(topic('in', { key: text(), value: json() })).pipe(map(fail)), {
         onError: retryLater({ name: 'retries', delays: ['1h'], then: deadLetter('dead') }),
       });`,
    );
    const { out } = await project.ok('dev permanent.mjs -i -', {
      bin: join(global, 'bin/rxactly.js'),
      input: lines(1),
    });
    expect(out).toMatch(/^dead .*Declined/);
  });
});

describe('describe', () => {
  it('draws a TypeScript topology as text, with its topics and ACLs', async () => {
    const { out } = await project.ok('describe bank.ts');
    expect(out).toContain(
      [
        '  from payments',
        '  dedupe "seen"  [store seen]',
        '  branch',
        '  ├─ large: mapAsync "review"  [async]',
        '  │  to reviews',
        '  └─ keyBy "by-account"',
        '     to bank.by-account.repartition',
      ].join('\n'),
    );
    expect(out).toMatch(/bank.balance.changelog +changelog +cleanup.policy=compact/);
    expect(out).toMatch(/transactional-id +bank\. +prefixed +Write/);
  });

  it('draws a merge once', async () => {
    const { out } = await project.ok('describe shop.mjs', { env: { STEPS: 'merge' } });
    expect(out).toMatch(/from shop-in\n +into map, below\n *\n +from shop-other\n +map\n +to shop-out/);
  });

  it('shows global tables, database sinks and outboxes', async () => {
    expect((await project.ok('describe tables.mjs')).out).toMatch(/join.*\[global table shop-rates\]/);
    expect((await project.ok('describe sinking.mjs')).out).toMatch(
      /to sink "entries" in PostgreSQL[^]*from outbox entries in PostgreSQL\n +publish entries/,
    );
  });

  it('prints Mermaid, in which a label stays text', async () => {
    await project.write(
      'odd.mjs',
      `import { branch, json, text, to, topic, topology } from 'rxactly';
       const [a, b] = ['a', 'b'].map((name) => topic(name, { key: text(), value: json() }));
       export default topology('end', ({ from }) => branch(from(a), { '"<b>|': Boolean })['"<b>|'].pipe(to(b)));`,
    );
    expect((await project.ok('describe odd.mjs --mermaid')).out.split('\n').map((line) => line.trim())).toEqual([
      'flowchart TD',
      'topic1[["a"]]',
      'topic2[["b"]]',
      'subgraph app1 ["end"]',
      'app1s2("branch")',
      'end',
      'topic1 --> app1s2',
      'app1s2 -->|"#34;#60;b#62;#124;"| topic2',
      '',
    ]);
  });

  it('prints the commands that grant the ACLs, quoted for a shell', async () => {
    const { out } = await project.ok(`describe shop.mjs --acls User:CN=o'shop;x`);
    expect(out).toContain(
      `kafka-acls.sh "$@" --add --allow-principal 'User:CN=o'\\''shop;x' --topic shop-in --resource-pattern-type literal --operation Read\n`,
    );
  });
});
