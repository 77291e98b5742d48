import { ConfigError } from '../errors';
import type { StreamRecord } from '../records/stream-record';
import type { Flow } from './stream';

/** TypeScript prints this name when a bare RxJS operator lacks it. */
const BRAND = 'Wrap RxJS operators in perRecord(...), or import the durable operator of the same name from rxactly';

/** A step of a pipeline, from records of `K` and `V` to records of `K2` and `V2`. */
export interface Operator<K, V, K2 = K, V2 = V> {
  readonly 'Wrap RxJS operators in perRecord(...), or import the durable operator of the same name from rxactly': (
    record: StreamRecord<K, V>,
  ) => StreamRecord<K2, V2>;
}

export type AnyOperator = Operator<never, never, unknown, unknown>;

/** At build time, an operator is a function that extends the graph. */
export function operatorOf<K, V, K2, V2>(extend: (flow: Flow) => Flow): Operator<K, V, K2, V2> {
  return { [BRAND]: extend as never };
}

export function applyOperators(flow: Flow, operators: readonly AnyOperator[]): Flow {
  return operators.reduce((before: Flow, operator, index) => {
    const extend = operator?.[BRAND] as unknown as ((flow: Flow) => Flow) | undefined;
    if (!extend)
      throw new ConfigError(`Operator ${index + 1} of a pipe in "${flow.graph.name}" is not rxactly's. ${BRAND}.`);
    if (before.outlets.length === 0)
      throw new ConfigError(`A pipe in "${flow.graph.name}" goes on after to(), which ends it.`);
    return extend(before);
  }, flow);
}

export function isOperator(value: unknown): boolean {
  return typeof value === 'object' && value !== null && BRAND in value;
}
