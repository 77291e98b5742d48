import type { Codec } from '../codecs/codec';
import { text } from '../codecs/text';
import { CodecError } from '../errors';
import { checkFunction, checkName, checkOptionNames } from '../options';
import type { Partitioner } from '../records/partitioners';
import { RecordKey } from '../records/record-key';
import { flowOf, type StreamRecord } from '../records/stream-record';
import { applyOperators, type Operator, operatorOf } from '../topology/operator';
import { repartition } from '../topology/repartition';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { synchronous } from './synchronous';

export interface KeyByOptions<V> {
  /** Names the internal topic. Needed only if a stateful step follows. */
  readonly name?: string;
  /** How values cross that topic. By default, as state is stored. */
  readonly value?: Codec<V>;
  /** For a join with a topic that has a partitioner: the same one. */
  readonly partitioner?: Partitioner;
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
  checkOptionNames('keyBy()', options, ['name', 'key', 'value', 'partitioner']);
  const { name, key: keyCodec = text(), value, partitioner } = options;
  if (partitioner !== undefined) checkFunction('The partitioner of keyBy()', partitioner);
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
  return operatorOf((flow) => repartition(applyOperators(flow, [rekey]), name, keyCodec, { value, partitioner }));
}
