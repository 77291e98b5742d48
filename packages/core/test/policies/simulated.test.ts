import { simulate } from '@rxactly/testing';
import { expect, it } from 'vitest';
import { deadLetter, OutageError, PermanentError, retryLater, to, topology } from '../../src';
import { fail, input, listsOf, output, rawDead, rawInput, shapes } from './rig';

const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'];
const SEEDS = Number(process.env.SEEDS ?? 8);

/** An id tells its record's fate. One that is `flaky` may pass on one run of an attempt, and fail on the next. */
const FATES = ['passes', 'passes', 'passes', 'passes', 'flaky', 'flaky', 'late', 'hopeless', 'refused', 'unreadable'];
const fateOf = (id) => FATES[id % FATES.length];
const isGivenUp = (id) => ['hopeless', 'refused', 'unreadable'].includes(fateOf(id));

function checkOf(random) {
  return (id, { attempt }) => {
    const fate = fateOf(id);
    if (random.chance(0.02)) throw new OutageError('The service is down.');
    if (fate === 'refused') throw new PermanentError('Refused.');
    if (fate === 'hopeless' || (attempt < 3 && (fate === 'late' || (fate === 'flaky' && random.chance(0.5))))) fail();
  };
}

it.each(Object.keys(shapes))(
  'each record ends once and in order through faults, failing %s',
  async (shape) => {
    const onError = retryLater({ name: 'retries', delays: [50, '1s'], maxWaiting: 8, then: deadLetter('dead') });
    const build = ({ from, deps }) => {
      const step = shapes[shape](
        (id, record) => deps.check(id, record),
        () => deps.wait(),
      );
      from(input).pipe(step, to(output));
    };
    await simulate(topology('app', build, { onError }), {
      seeds: SEEDS,
      partitions: 2,
      runFor: '3m',
      deps: ({ random, sleep }) => ({ check: checkOf(random), wait: () => sleep(random.pick([0, 1, 5, 40])) }),
      input({ send, random }) {
        for (let count = 0; count < 60; count++) {
          const id = count * FATES.length + FATES.indexOf(random.pick(FATES));
          const value = fateOf(id) === 'unreadable' ? `${id}{` : String(id);
          send(rawInput, { key: Buffer.from(random.pick(KEYS)), value: Buffer.from(value) });
        }
      },
      check({ sent, read }) {
        for (const key of KEYS) {
          const ofKey = (records) => records.filter((record) => String(record.key) === key).map(({ value }) => value);
          const idsOf = (records) => ofKey(records).map((value) => parseInt(String(value)));
          const ids = idsOf(sent(rawInput));
          expect(ofKey(read(output))).toEqual(listsOf(ids.filter((id) => !isGivenUp(id))));
          expect(idsOf(read(rawDead))).toEqual(ids.filter(isGivenUp));
        }
      },
    });
  },
  120_000,
);
