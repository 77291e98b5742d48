import { filter } from 'rxjs';
import { ConfigError } from '../errors';
import type { StreamRecord } from '../records/stream-record';
import { applyOperators } from '../topology/operator';
import { flowBehind, type Stream, streamOf } from '../topology/stream';
import { defineOperator } from './define-operator';
import { synchronous } from './synchronous';

type Test<K, V> = (value: V, record: StreamRecord<K, V>) => boolean;
type Passing<T, V> = T extends ((value: V, ...rest: never[]) => value is infer R extends V) ? R : V;

/**
 * Splits a stream. Each record goes to the first branch whose test it passes, or else to `rest`.
 *
 * @example const { large, rest } = branch(from(payments), { large: (payment) => payment.cents > 100_000 });
 */
export function branch<K, V, Tests extends Record<string, Test<K, V>>>(
  stream: Stream<K, V>,
  tests: Tests,
): { [Name in keyof Tests]: Stream<K, Passing<Tests[Name], V>> } & { rest: Stream<K, V> } {
  if ('rest' in tests)
    throw new ConfigError('branch() gives the records that pass no test as "rest". Pick another name.');
  const branches = Object.entries(tests).map(([name, test]) => ({ name, test, check: synchronous('branch', test) }));
  const split = defineOperator<K, V>({
    kind: 'branch',
    create: (context) =>
      filter((record) => {
        for (const { name, test, check } of branches) {
          if (!check(test(record.value, record))) continue;
          context.side(name, record);
          return false;
        }
        return true;
      }),
  });
  const rest = applyOperators(flowBehind(stream), [split]);
  const [{ node }] = rest.outlets;
  const sides = branches.map(({ name }) => [name, streamOf({ ...rest, outlets: [{ node, side: name }] })] as const);
  return { ...Object.fromEntries(sides), rest: streamOf(rest) } as never;
}
