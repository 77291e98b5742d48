import { filter } from 'rxjs';
import { CodecError } from '../errors';
import { checkOptionNames } from '../options';
import type { KeyedRecord } from '../records/stream-record';
import { store } from '../state/store';
import type { Operator } from '../topology/operator';
import { describe, exactNumber } from './business-id';
import { defineOperator } from './define-operator';
import type { NamedOptions } from './state-options';
import { synchronous } from './synchronous';

export interface DropStaleOptions<K, V> extends NamedOptions {
  /** The update's version, which grows with each change of its key. */
  readonly by: (value: V, record: KeyedRecord<K, V>) => number | bigint | Date;
}

/**
 * Drops an update whose version is not newer than the newest that its key has had.
 *
 * @example dropStale({ name: 'newest', by: (profile) => profile.revision })
 */
export function dropStale<K, V>(options: DropStaleOptions<K, V>): Operator<K, V> {
  checkOptionNames('dropStale()', options, ['name', 'by']);
  const { name, by } = options;
  const check = synchronous('dropStale', by);
  const definition = store<number | bigint>({ name });

  return defineOperator<K, V>({
    kind: 'dropStale',
    name,
    keyed: true,
    stores: [definition],
    create(context) {
      const versions = context.store(definition);
      const dropped = context.counter('stale_dropped');
      return filter((record) => {
        const version = comparable(check(by(record.value, record)));
        const newest = versions.get(record);
        const isNewer = newest === undefined || version > newest;
        if (isNewer) versions.set(record, version);
        else dropped.add();
        return isNewer;
      });
    },
  });
}

// Not text, in which "10" comes before "9".
function comparable(version: unknown): number | bigint {
  if (typeof version === 'bigint') return version;
  if (typeof version === 'number' || version instanceof Date) return exactNumber(Number(version), 'version');
  throw new CodecError(`The version must be a number, a BigInt or a Date, but is ${describe(version)}.`);
}
