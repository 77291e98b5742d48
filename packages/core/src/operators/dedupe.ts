import { ConfigError } from '../errors';
import { checkOptionNames } from '../options';
import type { StreamRecord } from '../records/stream-record';
import { type KeyPart, store } from '../state/store';
import { type Duration, toMillis } from '../time/duration';
import { applyOperators, type Operator, operatorOf } from '../topology/operator';
import { type BusinessId, exactId } from './business-id';
import { defineOperator } from './define-operator';
import { keyBy } from './key-by';
import { map } from './map';
import { onEach } from './on-each';
import type { NamedOptions } from './state-options';
import { synchronous } from './synchronous';

export interface DedupeOptions<K, V> extends NamedOptions {
  /** What tells a repeat from a new record, such as a request's id. */
  readonly id: (value: V, record: StreamRecord<K, V>) => BusinessId;
  /** How long an id counts from its first sight, by the records' timestamps. */
  readonly within: Duration;
  /** Where an id counts: within its `key`, by default, or in the whole `topic`. */
  readonly scope?: 'key' | 'topic';
}

/**
 * Drops a record whose id its key has had before: the repeats that transactions cannot see, such as a client that sent
 * twice. With `scope: 'topic'`, ids count across keys. That repartitions by id, so a key's records lose their order.
 *
 * @example dedupe({ name: 'seen', id: (payment) => payment.id, within: '7d' })
 */
export function dedupe<K, V>(options: DedupeOptions<K, V>): Operator<K, V> {
  checkOptionNames('dedupe()', options, ['name', 'id', 'within', 'scope']);
  const { scope = 'key' } = options;
  if (scope !== 'key' && scope !== 'topic') throw new ConfigError("The scope of dedupe() must be 'key' or 'topic'.");
  return scope === 'key' ? perKey(options) : acrossKeys(options);
}

function perKey<K, V>(options: DedupeOptions<K, V>): Operator<K, V> {
  const { name, id } = options;
  const check = synchronous('dedupe', id);
  const definition = store<true>({ name, expireAfter: toMillis(options.within, `The within of dedupe "${name}"`) });

  return defineOperator<K, V>({
    kind: 'dedupe',
    name,
    keyed: true,
    stores: [definition],
    create(context) {
      const seen = context.store(definition);
      const dropped = context.counter('duplicates_dropped');
      const key: KeyPart[] = ['', '']; // one array for all records
      return onEach((record, output) => {
        key[0] = record;
        key[1] = exactId(check(id(record.value, record)));
        if (seen.has(key)) return dropped.add();
        seen.set(key, true);
        output.next(record);
      });
    },
  });
}

function acrossKeys<K, V>({ name, id, within }: DedupeOptions<K, V>): Operator<K, V> {
  type Parcel = readonly [key: K | null, value: V];
  const check = synchronous('dedupe', id);
  const firstOfId = perKey<string, Parcel>({ name, id: () => 0, within });
  return operatorOf((flow) =>
    applyOperators(flow, [
      map((value: V, record) => [record.key, value]),
      keyBy<K, Parcel>(([, value], record) => textOf(exactId(check(id(value, record.withValue(value))))), {
        name: `${name}-by-id`,
      }),
      firstOfId,
      keyBy<string, Parcel, unknown>(([key]) => key, { name: `${name}-by-key`, key: flow.keyCodecs[0] }),
      map(([, value]: Parcel) => value),
    ]),
  );
}

function textOf(id: BusinessId): string {
  if (id instanceof Uint8Array) return `0x${Buffer.from(id).toString('hex')}`;
  return typeof id === 'string' ? JSON.stringify(id) : String(id);
}
