import assert from 'node:assert/strict';
import { connect, run, tap, text, to, topic, topology } from 'rxactly';
import { lastValueFrom, reduce, take } from 'rxjs';
import { payments } from './inputs.js';
import { stopwatch, until } from './stopwatch.js';

const STILL_MS = 10_000;

/**
 * A row that runs `steps` over a backlog, from the app's being ready until the last output is committed.
 *
 * Each output has a weight, by default its cents. `model` says in plain code what weight each input must cause, given an
 * object of its key's own, and the outputs must add up to that.
 */
export function pipeline(name, traits = {}) {
  const { input = payments, others = [], size = 40_000, needs, rounds } = traits;
  const row = {
    ...{ input, steps: () => [], model: (value) => value.cents, weigh: (value) => value.cents },
    ...{ read: input.codec, write: input.codec, ...traits },
  };
  return {
    ...{ name, size, needs, rounds, inputs: [input, ...others] },
    /** `afterwards` gets the app, which is still running, and may measure something else instead. */
    async measure(rig, count, afterwards = (_, time) => time) {
      const { app, time, ...made } = await runToTheEnd(row, rig, count);
      const result = await afterwards({ app, ...made }, time);
      await app.stop();
      if (rig.isWarmUp) await readBack(rig.servers.kafka, made);
      return result;
    },
  };
}

function expectedOf({ input, model }, count) {
  const owned = new Map();
  let sum = 0;
  for (let id = 0; id < count; id++) {
    const { key, value } = input.message(id, count);
    if (model.length > 1 && !owned.has(key)) owned.set(key, {});
    sum += model(value, owned.get(key), count);
  }
  assert(sum > 0);
  return sum;
}

async function runToTheEnd(row, { name, servers, topics, stateDir }, count) {
  const expected = expectedOf(row, count);
  const weigh = (value) => row.weigh(value, count);
  const source = row.input.topic(count, row.read(servers));
  const output = topic(`${name}.out`, { key: text(), value: row.write(servers) });
  await topics.create(output.name, row.output);

  let reach;
  const reached = new Promise((resolve) => (reach = resolve));
  const seen = { outputs: 0, sum: 0 };
  let stop;
  function note(value) {
    // Of many partitions, the first are at work before the app is ready.
    stop ??= stopwatch();
    seen.outputs++;
    if ((seen.sum += weigh(value)) >= expected) reach();
  }
  function build(builder) {
    const stream = row.stream?.(builder, source, count) ?? builder.from(source);
    stream.pipe(...row.steps(builder, count), tap(note), to(output));
  }
  const onError = await row.onError?.(name, topics);
  const whole = topology(name, build, { onError });
  const app = await run(whole, { kafka: servers.kafka, stateDir, ...row.options?.(servers) });

  await app.ready;
  stop ??= stopwatch();
  const watch = failWhenStill(() => app.status().inputs + seen.outputs);
  await reached;
  clearInterval(watch);
  await until(() => app.status().written[output.name] >= seen.outputs);
  const time = stop();

  assert.equal(app.status().recoveries, 0, 'The app had to recover, so the time is not its own.');
  assert.equal(seen.sum, expected);
  await row.check?.(app, name, count);
  return { app, time, topology: whole, output, seen, weigh };
}

function failWhenStill(progress) {
  let last;
  return setInterval(() => assert.notEqual(last, (last = progress()), 'Outputs are missing.'), STILL_MS);
}

async function readBack(kafka, { output, seen, weigh }) {
  const client = await connect({ kafka });
  const sum = client.observe(output, { startAt: 'earliest' }).pipe(
    take(seen.outputs),
    reduce((total, { value }) => total + weigh(value), 0),
  );
  assert.equal(await lastValueFrom(sum), seen.sum);
  await client.stop();
}
