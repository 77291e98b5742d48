import { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import { ConfigError } from '@rxactly/core/errors';
import { RecordKey } from '@rxactly/core/records/record-key';
import { startSchemaRegistry } from '@rxactly/testing/servers/index';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { schemaRegistry } from '../../src';
import { avroInJava } from '../support/avro-in-java';
import { field, logical, record } from '../support/schemas';
import { framed, read, write } from '../support/settled';

let server;
beforeAll(async () => void (server = await startSchemaRegistry()));
afterAll(() => server?.stop());

/** With a cold cache each time, as in another process. */
const connect = (options = {}) => schemaRegistry({ host: server.url, ...options });
const registering = () => connect({ register: true });
const idOf = (bytes) => bytes.readInt32BE(1);

async function call(method, path, body?) {
  const headers = { 'content-type': 'application/json' };
  return (await fetch(server.url + path, { method, headers, body: JSON.stringify(body) })).json();
}

const register = async (subject, schema) =>
  (await call('POST', `/subjects/${subject}/versions`, { schema: JSON.stringify(schema) })).id;

const v1 = record('shop.Order', field('id', 'long'));
const v2 = record('shop.Order', field('id', 'long'), field('parent', ['null', 'long'], { default: null }));

test('two versions of a record are read side by side, by either version, with exact longs', async () => {
  const id = -6000000000000001n;
  const old = await write(registering().avro(v1), 'evolving', { id });
  const later = await write(registering().avro(v2), 'evolving', { id, parent: 2n ** 63n - 1n });
  const [oldReader, laterReader] = [connect().avro(v1), connect().avro(v2)];

  expect(idOf(old)).not.toBe(idOf(later));
  expect([await read(oldReader, old), await read(oldReader, later)]).toEqual([{ id }, { id }]);
  expect(await read(laterReader, old)).toEqual({ id, parent: null });
  expect(await read(laterReader, later)).toEqual({ id, parent: 2n ** 63n - 1n });
});

test('a payload from Java is read under its id, and written the same', async () => {
  const money = logical('bytes', 'decimal', { precision: 20, scale: 2 });
  const [hex] = await avroInJava([['write', money, '-123456789012345678.90']]);
  const bytes = framed(await register('java-value', money), Buffer.from(hex, 'hex'));
  expect(await read(connect().avro(money), bytes)).toBe('-123456789012345678.90');
  expect(await write(connect().avro(money), 'java', '-123456789012345678.90')).toEqual(bytes);
});

test('an id that the registry lacks is a deployment error', async () => {
  await expect(read(connect().avro(v1), framed(99_999, [2]))).rejects.toThrow(/has no schema 99999/);
});

describe('registration', () => {
  test('happens only when asked for', async () => {
    await expect(write(connect().avro(v1), 'unasked', { id: 1n })).rejects.toThrow(/"unasked-value".*register: true/);
    await registering().avro(v1).prepare({ topic: 'unasked', part: 'value', direction: 'read' });
    expect(await call('GET', '/subjects')).not.toContain('unasked-value');
  });

  test('is not needed for a schema that differs only in its docs', async () => {
    const id = await register('documented-value', { ...v1, doc: 'As the other team wrote it' });
    await register('documented-value', v2);
    expect(idOf(await write(connect().avro(v1), 'documented', { id: 1n }))).toBe(id);
  });

  test("leaves a subject's compatibility alone, and obeys it", async () => {
    await write(registering().avro(v1), 'guarded', { id: 1n });
    expect((await call('GET', '/config/guarded-value')).compatibilityLevel).not.toBe('BACKWARD');
    await call('PUT', '/config/guarded-value', { compatibility: 'FULL' });

    await write(registering().avro(v2), 'guarded', { id: 1n });
    const breaking = registering().avro(record('shop.Order', field('id', 'string')));
    await expect(write(breaking, 'guarded', { id: 'a' })).rejects.toThrow(ConfigError);
    expect(await call('GET', '/config/guarded-value')).toEqual({ compatibilityLevel: 'FULL' });
    expect(await call('GET', '/subjects/guarded-value/versions')).toEqual([1, 2]);
  });

  test.each([
    [undefined, 'named-value'],
    ['record', 'shop.Order'],
    ['topic-record', 'named-shop.Order'],
    [({ topic, part }) => `team/${topic} ${part}`, 'team/named value'],
  ])('follows the subject strategy %s', async (subject, expected) => {
    await write(connect({ register: true, subject }).avro(v1), 'named', { id: 1n });
    expect(await call('GET', '/subjects')).toContain(expected);
  });
});

test('references are registered, and followed when reading', async () => {
  const Currency = { type: 'enum', name: 'bank.Currency', symbols: ['EUR', 'USD'] };
  const Money = record('bank.Money', field('cents', 'long'), field('currency', 'Currency'));
  const Bill = record('shop.Bill', field('total', 'bank.Money'), field('tip', ['null', 'bank.Money']));
  const options = { references: [Currency, Money] };
  const bill = { total: { cents: 5n, currency: 'USD' }, tip: null };
  const bytes = await write(registering().avro(Bill, options), 'bills', bill);

  expect((await call('GET', `/schemas/ids/${idOf(bytes)}`)).references).toMatchObject([{ subject: 'bank.Money' }]);
  expect(await read(connect().avro(Bill, options), bytes)).toEqual(bill);
  expect(await write(connect().avro(Bill, options), 'bills', bill)).toEqual(bytes);
});

describe('keys', () => {
  const Key = record('Key', field('account', 'string'));
  const edited = { ...Key, doc: 'A harmless edit' };
  const key = { account: 'a' };

  test('may have a primitive schema', async () => {
    const bytes = await write(registering().avro('string'), 'primitive', 'a', 'key');
    expect(bytes).toEqual(framed(idOf(bytes), [2, 0x61]));
    expect(await read(connect().avro('string'), bytes)).toBe('a');
  });

  test('keep their bytes after a harmless edit, even one that was registered', async () => {
    const before = await write(registering().avro(Key), 'accounts', key, 'key');
    expect(await write(registering().avro(edited), 'accounts', key, 'key')).toEqual(before);
    const editedId = await register('accounts-key', edited);
    expect(editedId).not.toBe(idOf(before));
    expect(await write(connect().avro(edited), 'accounts', key, 'key')).toEqual(before);
    expect(idOf(await write(connect().avro(Key, { id: editedId }), 'accounts', key, 'key'))).toBe(editedId);
  });

  test('never get another schema by themselves, nor a pinned id of one', async () => {
    const id = await register('settled-key', Key);
    await expect(write(registering().avro(v1), 'settled', { id: 1n }, 'key')).rejects.toThrow(/would move keys/);
    await expect(write(connect().avro(v1, { id }), 'settled', { id: 1n }, 'key')).rejects.toThrow(/differs/);
  });

  test('find the same state under any id, and pass through as bytes', async () => {
    const input = await connect().avro(Key).prepare({ topic: 'in', part: 'key', direction: 'read' });
    const output = await registering().avro(edited).prepare({ topic: 'out', part: 'key', direction: 'write' });
    const [first, second] = [801, 802].map((id) => RecordKey.ofBytes(input, framed(id, [2, 0x61])));
    const out = new ByteWriter();
    second.write(out, output);

    expect([second.identity(), RecordKey.ofValue(output, key).identity()]).toEqual([
      first.identity(),
      first.identity(),
    ]);
    expect(out.toBuffer()).toEqual(framed(802, [2, 0x61]));
  });
});

test('a JSON Schema subject is registered, written and read', async () => {
  const $schema = 'http://json-schema.org/draft-07/schema#';
  const schema = { $schema, title: 'Refund', type: 'object', properties: { total: { $ref: 'money.json' } } };
  const options = { references: { 'money.json': { $schema, type: 'integer' } } };
  const bytes = await write(registering().json(schema, options), 'refunds', { total: 2n ** 60n });

  expect(bytes).toEqual(framed(idOf(bytes), '{"total":1152921504606846976}'));
  expect(await write(connect().json(schema, options), 'refunds', { total: 2n ** 60n })).toEqual(bytes);
  expect(await read(connect().json(), bytes)).toEqual({ total: 2n ** 60n });
});

test('a Protobuf subject is registered, written and read, by message name', async () => {
  const head = 'syntax = "proto3"; package shop; import "money.proto";';
  const [note, parcel] = ['message Note { string text = 1; }', 'message Parcel { bank.Money value = 1; }'];
  const references = { 'money.proto': 'syntax = "proto3"; package bank; message Money { int64 cents = 1; }' };
  const options = { references, message: 'shop.Parcel' };
  const value = { value: { cents: 3n } };
  const bytes = await write(registering().protobuf(head + note + parcel, options), 'parcels', value);

  expect(bytes).toEqual(framed(idOf(bytes), [2, 2, 10, 2, 8, 3]));
  expect(await write(connect().protobuf(head + parcel, options), 'parcels', value)).toEqual(bytes);
  expect(await read(connect().protobuf(head + parcel, options), bytes)).toEqual(value);
  await expect(read(connect().protobuf(head + note), bytes)).rejects.toThrow(
    /is a shop.Parcel, but the codec reads shop.Note/,
  );
});
