import type { Codec } from '../codecs/codec';
import { text } from '../codecs/text';
import { CodecError } from '../errors';
import { checkName, checkOptionNames } from '../options';
import { RecordKey } from '../records/record-key';
import { flowOf, type StreamRecord } from '../records/stream-record';
import { stateCodec } from '../state/state-codec';
import { addNode } from '../topology/graph';
import { applyOperators, type Operator, operatorOf } from '../topology/operator';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { synchronous } from './synchronous';

export interface KeyByOptions<V> {
  /** Names the internal topic. Needed only if a stateful step follows. */
  readonly name?: string;
  /** How values cross that topic. By default, as state is stored. */
  readonly value?: Codec<V>;
}

/**
 * Changes the key. If a stateful step follows, records are repartitioned here, through an internal topic. Keys are text
 * unless a `key` codec is given, and `null` means no key.
 *
 * @example keyBy((payment) => payment.merchant, { name: 'by-merchant' })
 */
export function keyBy<K, V, K2>(
  select: (value: V, record: StreamRecord<K, V>) => NoInfer<K2> | null,
  options: KeyByOptions<V> & { readonly key: Codec<K2> },
): Operator<K, V, K2, V>;
export function keyBy<K, V>(
  select: (value: V, record: StreamRecord<K, V>) => string | null,
  options?: KeyByOptions<V>,
): Operator<K, V, string, V>;
export function keyBy<K, V>(
  select: (value: V, record: StreamRecord<K, V>) => unknown,
  options: KeyByOptions<V> & { readonly key?: Codec<unknown> } = {},
): Operator<K, V, unknown, V> {
  const check = synchronous('keyBy', select);
  checkOptionNames('keyBy()', options, ['name', 'key', 'value']);
  const { name, key: keyCodec = text(), value = stateCodec() } = options;
  if (name !== undefined) checkName('The name of keyBy()', name, false);

  const rekey = defineOperator<K, V, unknown, V>({
    kind: 'keyBy',
    name,
    create: () =>
      onEach((record, output) => {
        const key = check(select(record.value, record));
        if (key === undefined) throw new CodecError('The new key is undefined. Return null for a record with no key.');
        output.next(flowOf(record).withKey(key === null ? null : RecordKey.ofValue(keyCodec, key)));
      }),
  });
  return operatorOf((before) => {
    const { graph, outlets } = applyOperators(before, [rekey]);
    const node = addNode(graph, {
      type: 'relay',
      label: `repartition ${name}`,
      inputs: [outlets],
      name,
      codecs: { key: keyCodec, value },
      keepsPartition: false,
      isNeeded: false,
    });
    return { graph, outlets: [{ node }], keyCodecs: [keyCodec], rekeyings: [node] };
  });
}
