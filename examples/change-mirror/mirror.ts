import type { Pool } from 'pg';
import { deadLetter, json, map, nullable, topic, topology } from 'rxactly';
import { postgres } from 'rxactly/postgres';
import { z } from 'zod';

const Customer = z.object({ id: z.int(), name: z.string(), email: z.string().nullish() });

/** Debezium's envelope, as its JSON converter writes it with `schemas.enable=false`. */
const Change = z.discriminatedUnion('op', [
  // Read in the snapshot, created, updated.
  z.object({ op: z.enum(['r', 'c', 'u']), after: Customer }),
  z.object({ op: z.literal('d') }),
]);

/** Debezium follows each delete with a tombstone, for compaction's sake. */
export const changes = topic('shop.public.customers', { key: json<{ id: number }>(), value: nullable(json(Change)) });

export const TABLE = 'CREATE TABLE IF NOT EXISTS customers (id INT PRIMARY KEY, name TEXT NOT NULL, email TEXT)';

export const mirror = topology<{ pool: Pool }>(
  'customer-mirror',
  ({ from, deps }) => {
    const db = postgres(() => deps.pool);
    from(changes).pipe(
      map((change) => (change && change.op !== 'd' ? change.after : null)),
      db.upsert({ name: 'customers', table: 'customers', key: ['id'], columns: ['name', 'email'] }),
    );
  },
  { onError: deadLetter('customer-mirror-dead') },
);
