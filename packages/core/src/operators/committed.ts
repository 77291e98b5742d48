import type { Codec } from '../codecs/codec';
import { nullable } from '../codecs/nullable';
import { checkName, checkOptionNames } from '../options';
import { stateCodec } from '../state/state-codec';
import { addNode } from '../topology/graph';
import { type Operator, operatorOf } from '../topology/operator';

export interface CommittedOptions<V> {
  /** Names the internal topic. */
  readonly name: string;
  /** How values cross that topic. By default, as state is stored. */
  readonly value?: Codec<V>;
}

/**
 * Lets a record on only once the transaction that made it has committed, by way of an internal topic. Put it between a
 * decision and a call that acts on it: a replay may decide otherwise, but never after the commit.
 *
 * @example pipe(decide, committed({ name: 'decided' }), mapAsync(payOut))
 */
export function committed<K, V>(options: CommittedOptions<V>): Operator<K, V> {
  checkOptionNames('committed()', options, ['name', 'value']);
  const name = checkName('The name of committed()', options.name, false);
  return operatorOf(({ graph, outlets, keyCodecs: [key], rekeyings }) => {
    const node = addNode(graph, {
      type: 'relay',
      label: `committed ${name}`,
      inputs: [outlets],
      name,
      codecs: { key, value: options.value ?? nullable(stateCodec()) },
      keepsPartition: rekeyings.length === 0,
      isNeeded: true,
    });
    return { graph, outlets: [{ node }], keyCodecs: [key], rekeyings: [] };
  });
}
