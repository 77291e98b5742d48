import type { Codec } from '@rxactly/core/codecs/codec';
import { expectTypeOf } from 'vitest';
import { avro, type AvroValue, schemaRegistry } from '../../src';

declare function valueOf<T>(codec: Codec<T>): T;

const Money = {
  type: 'record',
  name: 'org.bank.Money',
  fields: [{ name: 'amount', type: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 } }],
} as const;

const Order = {
  type: 'record',
  name: 'Order',
  namespace: 'org.shop',
  fields: [
    { name: 'id', type: 'long' },
    { name: 'at', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'day', type: { type: 'int', logicalType: 'date' } },
    { name: 'status', type: { type: 'enum', name: 'Status', symbols: ['NEW', 'PAID'] } },
    { name: 'earlier', type: { type: 'array', items: 'Status' } },
    { name: 'tags', type: { type: 'map', values: 'bytes' } },
    { name: 'note', type: ['null', 'string'], default: null },
    { name: 'either', type: ['null', 'int', 'Status'] },
    { name: 'total', type: 'org.bank.Money' },
    { name: 'parent', type: ['null', 'Order'] },
  ],
} as const;

const order = valueOf(avro(Order, { references: [Money] }));
expectTypeOf<Omit<typeof order, 'parent'>>().toEqualTypeOf<{
  id: bigint;
  at: Date;
  day: string;
  status: 'NEW' | 'PAID';
  earlier: ('NEW' | 'PAID')[];
  tags: { [key: string]: Buffer };
  note: string | null;
  either: null | { int: number } | { 'org.shop.Status': 'NEW' | 'PAID' };
  total: { amount: string };
}>();
expectTypeOf(order.parent?.parent?.id).toEqualTypeOf<bigint | undefined>();
expectTypeOf<AvroValue<typeof Money>>().toEqualTypeOf<{ amount: string }>();

declare const registry: ReturnType<typeof schemaRegistry>;
expectTypeOf(valueOf(registry.avro(Order, { longs: 'number', register: true })).id).toEqualTypeOf<number>();
expectTypeOf(valueOf(registry.avro('string'))).toEqualTypeOf<string>();

declare const file: string;
expectTypeOf(valueOf(avro(file))).toBeUnknown();
expectTypeOf(valueOf(avro<{ id: bigint }>(file))).toEqualTypeOf<{ id: bigint }>();
expectTypeOf(valueOf(registry.avro<{ id: bigint }>(file))).toEqualTypeOf<{ id: bigint }>();
