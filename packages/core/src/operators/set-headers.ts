import { map } from 'rxjs';
import type { HeadersInit } from '../records/headers';
import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { synchronous } from './synchronous';

/**
 * Sets headers, replacing those of the same names and keeping the others. An empty list removes a header.
 *
 * @example setHeaders((payment) => ({ currency: payment.currency, authorization: [] }))
 */
export function setHeaders<K, V>(
  headers: HeadersInit | ((value: V, record: StreamRecord<K, V>) => HeadersInit),
): Operator<K, V> {
  const pick = typeof headers === 'function' ? headers : () => headers;
  const check = synchronous('setHeaders', pick);
  return defineOperator({
    kind: 'setHeaders',
    create: () =>
      map((record: StreamRecord<K, V>) => record.withHeaders(record.headers.with(check(pick(record.value, record))))),
  });
}
