import { bytes, deadLetter, json, text, to, topic, topology } from '@rxactly/core';
import { testApp } from '@rxactly/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { schemaRegistry } from '../../src';
import { failWith, fakeRegistry, stored } from '../support/fake-registry';
import { field, record } from '../support/schemas';
import { framed } from '../support/settled';

const Count = record('Count', field('n', 'int'));
const raw = (name) => topic(name, { key: text(), value: bytes() });
const output = topic('output', { key: text(), value: json() });

test.each([
  ['a 503', failWith(503, 'null')],
  ['a reset socket', (request) => request.socket.destroy()],
])('an app waits out %s from the registry, and sets aside only the bad record', async (_, fault) => {
  const { host, answers } = await fakeRegistry({ '/schemas/ids/7': stored(Count), '/schemas/ids/8': fault });
  // With no stand-in, testApp calls the registry.
  const value = Object.assign(schemaRegistry({ host }).avro(Count), { offline: undefined });
  const build = ({ from }) => from(topic('input', { key: text(), value })).pipe(to(output));
  const warnings = [];
  const logger = { warn: (line) => warnings.push(line), error() {} };
  const app = await testApp(topology('app', build, { onError: deadLetter('dead') }), { logger });
  onTestFinished(() => app.stop());
  const advanceUntil = (check) => vi.waitFor(() => app.advance('10s').then(check), { timeout: 20_000, interval: 5 });
  const counts = () => app.read(output).map(({ value }) => value.n);

  const values = [framed(7, [2]), framed(8, [4]), framed(8, []), framed(7, [6])];
  await app.send(
    raw('input'),
    values.map((value) => ({ key: 'a', value })),
  );
  await advanceUntil(() => expect(warnings.length).toBeGreaterThan(1));
  expect(warnings[0]).toMatch(/offset 1 of topic "input".*Trying again/);
  expect([counts(), app.read(raw('dead'))]).toEqual([[1], []]);

  answers['/schemas/ids/8'] = stored(Count);
  await advanceUntil(() => expect(counts()).toEqual([1, 2, 3]));
  expect(app.read(raw('dead'))).toMatchObject([{ value: values[2] }]);
});
