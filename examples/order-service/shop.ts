import type { Pool } from 'pg';
import { json, text, topic } from 'rxactly';
import { postgres } from 'rxactly/postgres';
import { z } from 'zod';

const party = z.string().regex(/^[\w-]{1,64}$/);
export const OrderRequest = z.object({ buyer: party, seller: party, cents: z.int().min(1).max(100_000_000) });
export const Order = OrderRequest.extend({ id: z.string() });
export const Payment = Order.extend({ isPaid: z.boolean() });

export const TABLES = `
  CREATE TABLE IF NOT EXISTS orders (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    buyer TEXT NOT NULL, seller TEXT NOT NULL, cents INT NOT NULL, status TEXT NOT NULL DEFAULT 'placed');
  CREATE TABLE IF NOT EXISTS sellers (seller TEXT PRIMARY KEY, cents BIGINT NOT NULL)`;

/** What the three parts share. `name` begins the names of the topics. */
export function shopOf(name: string, pool: Pool) {
  const orders = topic(`${name}.orders`, { key: text(), value: json(Order) });
  const payments = topic(`${name}.payments`, { key: text(), value: json(Payment) });
  const db = postgres(pool);
  return { name, db, orders, payments, outbox: db.outbox({ name, topics: [orders] }) };
}

export type Shop = ReturnType<typeof shopOf>;
