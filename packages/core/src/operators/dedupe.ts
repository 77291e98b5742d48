import { filter } from 'rxjs';
import { checkOptionNames } from '../options';
import type { KeyedRecord } from '../records/stream-record';
import { type KeyPart, store } from '../state/store';
import { type Duration, toMillis } from '../time/duration';
import type { Operator } from '../topology/operator';
import { type BusinessId, exactId } from './business-id';
import { defineOperator } from './define-operator';
import type { NamedOptions } from './state-options';
import { synchronous } from './synchronous';

export interface DedupeOptions<V, R> extends NamedOptions {
  /** What tells a repeat from a new record, such as a request's id. */
  readonly id: (value: V, record: R) => BusinessId;
  /** How long an id counts from its first sight, by the records' timestamps. */
  readonly within: Duration;
}

/**
 * Drops a record whose id its key has had before: the repeats that transactions cannot see, such as a client that sent
 * twice.
 *
 * @example dedupe({ name: 'seen', id: (payment) => payment.id, within: '7d' })
 */
export function dedupe<K, V>(options: DedupeOptions<V, KeyedRecord<K, V>>): Operator<K, V> {
  checkOptionNames('dedupe()', options, ['name', 'id', 'within']);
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
      const key: KeyPart[] = ['', '']; // one array for all records
      return filter((record) => {
        key[0] = record;
        key[1] = exactId(check(id(record.value, record)));
        if (seen.has(key)) return false;
        seen.set(key, true);
        return true;
      });
    },
  });
}
