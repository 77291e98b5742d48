import { inspect, isDeepStrictEqual } from 'node:util';
import { RxactlyError } from '@rxactly/core/errors';
import type { RawRecord } from '@rxactly/core/records/raw-record';
import type { Plan } from '@rxactly/core/topology/plan';
import type { Outcome } from './options';
import type { Run } from './run';

export interface Played {
  readonly run: Run;
  readonly outcome: Outcome;
}

const ADVICE =
  'If the result may depend on timing, as after a repartition, a join or a timer, give simulate() a check of your own.';

/** Each key must have the same values in the same order, and the same state. Records with no key have no order. */
export function compareWithCalm(plan: Plan, stormy: Played, calm: Played): void {
  const names = new Set([stormy, calm].flatMap(({ run }) => run.cluster.describeTopics().map(({ name }) => name)));
  for (const name of names) {
    if (name.startsWith(`${plan.name}.`) && /\.(changelog|repartition|starts)$/.test(name)) continue;
    const [got, wanted] = [stormy, calm].map(({ run }) => valuesByKey(run, name));
    for (const key of new Set([...got.keys(), ...wanted.keys()])) {
      const problem = differenceOf(got.get(key) ?? [], wanted.get(key) ?? [], key !== null);
      if (problem) throw new RxactlyError(`Topic "${name}", key ${inspect(key)}: ${problem}. ${ADVICE}`);
    }
  }
  for (const { definition } of plan.parts.flatMap((part) => part.stores)) {
    if (definition.section !== '' || definition.expireAfter !== undefined) continue;
    const [got, wanted] = [stormy, calm].map(({ outcome }) => outcome.store(definition.name).range());
    const index = (got.length > wanted.length ? got : wanted).findIndex(
      (_, at) => !isDeepStrictEqual(got[at], wanted[at]),
    );
    if (index < 0) continue;
    throw new RxactlyError(
      `Store "${definition.name}" has ${inspect(got[index])}, but with no faults ${inspect(wanted[index])}. ${ADVICE}`,
    );
  }
}

type Text = string | null;

function valuesByKey({ cluster, topics }: Run, name: string): Map<Text, Text[]> {
  const textOf = (bytes: RawRecord['value']): Text => bytes && bytes.toString('latin1');
  const byKey = new Map<Text, Text[]>();
  for (const { key, value } of topics.partitionsOf(name).flatMap((partition) => cluster.read(partition))) {
    if (!byKey.get(textOf(key))?.push(textOf(value))) byKey.set(textOf(key), [textOf(value)]);
  }
  return byKey;
}

function differenceOf(got: Text[], wanted: Text[], isOrdered: boolean): string | undefined {
  const surplus = new Map<Text, number>();
  for (const value of got) surplus.set(value, (surplus.get(value) ?? 0) + 1);
  for (const value of wanted) surplus.set(value, (surplus.get(value) ?? 0) - 1);
  for (const [value, count] of surplus) {
    if (count === 0) continue;
    if (count < 0) return `the value ${inspect(value)} is missing, which a run with no faults has`;
    return `the value ${inspect(value)} is there ${wanted.includes(value) ? 'more often than' : 'but not'} with no faults`;
  }
  return isOrdered && !isDeepStrictEqual(got, wanted)
    ? 'the values are in another order than with no faults'
    : undefined;
}
