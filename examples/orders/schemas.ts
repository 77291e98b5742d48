import type { AvroValue } from 'rxactly/avro';

const id = { name: 'id', type: 'string' } as const;
const card = { name: 'card', type: 'string' } as const;

/** What the shop wrote at first, and what its older servers still write. */
export const OrderV1 = {
  type: 'record',
  name: 'Order',
  namespace: 'shop',
  fields: [id, card, { name: 'cents', type: 'int' }],
} as const;

/** The amount is wider, and there is a currency. Read with this schema, an old order is in euros. */
export const Order = {
  ...OrderV1,
  fields: [id, card, { name: 'cents', type: 'long' }, { name: 'currency', type: 'string', default: 'EUR' }],
} as const;
export type Order = AvroValue<typeof Order>;

export const Receipt = {
  type: 'record',
  name: 'Receipt',
  namespace: 'shop',
  fields: [
    { name: 'order', type: 'string' },
    { name: 'charge', type: 'string' },
    { name: 'cents', type: 'long' },
    { name: 'currency', type: 'string' },
    { name: 'attempts', type: 'int' },
  ],
} as const;
