import { expect, test } from 'vitest';
import { decodeBuffer, encodeToBuffer, json, nullable, text } from '../../src/codecs';
import { RecordHeaders } from '../../src/records/headers';

test('null and empty stay distinct', () => {
  const codec = nullable(text());
  expect([null, ''].map((value) => encodeToBuffer(codec, value))).toEqual([null, Buffer.alloc(0)]);
  expect([null, Buffer.alloc(0)].map((bytes) => decodeBuffer(codec, bytes))).toEqual([null, '']);
});

test('without nullable, a tombstone is an error that names the fix', () => {
  expect(() => decodeBuffer(json(), null)).toThrow(/tombstone.*nullable\(\.\.\.\)/);
  expect(() => encodeToBuffer(json(), null)).toThrow(/null.*nullable\(\.\.\.\)/);
});

test('a prepared or offline codec is still nullable, and keeps all that it declares', async () => {
  class Named {
    format = 'named';
    framingBytes = 5;
    staleHeaders = ['id'];
    constructor(name) {
      this.name = name;
    }
    decode() {
      return this.name;
    }
    decodeWithHeaders() {
      return `${this.name} with headers`;
    }
    encode() {}
    async prepare({ topic }) {
      return new Named(topic);
    }
    offline() {
      return new Named('offline');
    }
  }
  const codec = nullable(new Named('bare'));
  const prepared = await codec.prepare({ topic: 'orders', part: 'value', direction: 'read' });

  expect(prepared).toMatchObject({ isNullable: true, format: 'named', framingBytes: 5, staleHeaders: ['id'] });
  expect(prepared.decodeWithHeaders(Buffer.alloc(0), 0, 0, RecordHeaders.none)).toBe('orders with headers');
  expect([null, Buffer.alloc(0)].map((bytes) => decodeBuffer(codec.offline(), bytes))).toEqual([null, 'offline']);
});

test('a codec may encode its parts with encodeToBuffer', () => {
  const pair = { encode: (parts, out) => parts.forEach((part) => out.copy(encodeToBuffer(text(), part))) };
  encodeToBuffer(text(), 'earlier');
  expect(String(encodeToBuffer(pair, ['a', 'b']))).toBe('ab');
});
