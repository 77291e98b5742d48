import { json, session, sliding, text, to, topic, topology, tumbling, windowed } from 'rxactly';
import { testApp } from 'rxactly/testing';
import { expect, test } from 'vitest';
import { randomInput, seeded } from './differential';
import { modelWindows } from './window-model';

/** More than one record can close at once, so that records meet windows that are closed but still stored. */
const KEYS = Array.from({ length: 1100 }, (_, index) => `key ${1000 + index}`);
const [SPAN, GRACE] = [5, 1];
const KINDS = { tumbling: tumbling(SPAN), sliding: sliding(SPAN), session: session(SPAN) };

const input = topic('input', { key: text(), value: text() });
const output = topic('output', { key: text(), value: json<any>() });

test.each(Object.keys(KINDS))('%s windows of a great many keys, in one backlog, agree with the model', async (op) => {
  const options = { name: 'windows', grace: GRACE, emit: 'final', seed: '', reduce: (all, value) => all + value };
  const step = windowed(KINDS[op], { ...options, ...(op === 'session' && { merge: (a, b) => a + b }) } as never);
  const app = topology('many', ({ from }) => from(input).pipe(step as never, to(output)));

  for (const random of seeded(4, `many ${op}`, (random) => random)) {
    const own = randomInput(random, { spans: [SPAN, SPAN + GRACE], mostDisorder: Infinity }).map(({ time }, index) => ({
      key: 'k',
      value: String.fromCharCode(65 + index),
      time,
    }));
    const last = { key: 'z', value: 'Z', time: 5000 };
    const modelled = modelWindows({ op, size: SPAN, gap: SPAN, grace: GRACE, emit: 'final', input: [...own, last] });

    const running = await testApp(app, { logger: { warn() {}, error() {} } });
    // Against the order in which windows close.
    const copies = own.flatMap(({ value, time }) => KEYS.toReversed().map((key) => ({ key, value, timestamp: time })));
    await running.send(input, [...copies, { key: last.key, value: last.value, timestamp: last.time }]);
    await running.stop();

    const show = (key, { start, end, value }) => `${key} ${start}-${end} ${value}`;
    expect(running.read(output).map(({ key, value }) => show(key, value))).toEqual(
      modelled.output.flat().flatMap((row) => KEYS.map((key) => show(key, row))),
    );
  }
});
