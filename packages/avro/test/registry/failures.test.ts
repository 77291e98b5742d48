import { inspect } from 'node:util';
import { decodeBuffer, encodeToBuffer, int64, nullable } from '@rxactly/core/codecs/index';
import { CodecError, ConfigError, OutageError } from '@rxactly/core/errors';
import { RecordHeaders } from '@rxactly/core/records/headers';
import { describe, expect, test } from 'vitest';
import { schemaRegistry } from '../../src';
import { failWith, fakeRegistry, stored } from '../support/fake-registry';
import { field, record } from '../support/schemas';
import { framed, read, settled, write } from '../support/settled';

const Count = record('Count', field('n', 'int'));
const three = framed(7, [6]);

describe('an outage is not a bad record', () => {
  test.each([
    ['a reset socket', (request) => request.socket.destroy()],
    ['a silent server', () => {}],
    ['an answer that breaks off', (request, response) => response.write('{"sch', () => request.socket.destroy())],
    ['a web page', failWith(200, '<html>Sign in</html>')],
    ['JSON that is no schema', failWith(200, {})],
    ['a 503', failWith(503, 'null')],
    ['a 429', failWith(429, { error_code: 429 })],
  ])('%s pauses reading and writing, and the record is then read', async (_, fault) => {
    const { host, answers } = await fakeRegistry({ '/schemas/ids/7': fault, '/subjects/t-value': fault });
    const codec = schemaRegistry({ host, timeout: 500 }).avro(Count);
    await expect(read(codec, three)).rejects.toThrow(OutageError);
    await expect(write(codec, 't', { n: 3 })).rejects.toThrow(OutageError);

    answers['/schemas/ids/7'] = stored(Count);
    expect(await read(codec, three)).toEqual({ n: 3 });
  });

  test("a proxy's 404 is a wrong host at first, and an outage once the registry has answered", async () => {
    const { host } = await fakeRegistry({ '/schemas/ids/7': stored(Count), '/schemas/ids/8': failWith(404, 'Gone') });
    const codec = schemaRegistry({ host }).avro(Count);
    await expect(read(codec, framed(8, [6]))).rejects.toThrow(ConfigError);
    await read(codec, three);
    await expect(read(codec, framed(8, [6]))).rejects.toThrow(OutageError);
  });
});

describe('a deployment error stops the app', () => {
  test.each([
    [/has no schema 7/, undefined],
    [/401/, failWith(401, { error_code: 401 })],
    [/schema 7.*PROTOBUF/, { schema: 'message A {}', schemaType: 'PROTOBUF' }],
    [/schema 7.*"n" was written as string/, stored(record('Count', field('n', 'string')))],
    [/schema 7.*"n" was written as boolean/, stored(record('Count', field('n', ['int', 'null', 'long', 'boolean'])))],
    [/"gone", which is gone/, stored(Count, { references: [{ name: 'A', subject: 'gone', version: 1 }] })],
  ])('%s', async (cause, answer) => {
    const { host } = await fakeRegistry({ '/schemas/ids/7': answer });
    const attempt = read(schemaRegistry({ host }).avro(Count), framed(7, [6, 1]));
    await expect(attempt).rejects.toThrow(ConfigError);
    await expect(attempt).rejects.toThrow(cause);
  });

  test('a host with no scheme is refused at once', () => {
    expect(() => schemaRegistry({ host: 'localhost:8081' })).toThrow(/http:\/\//);
  });
});

test('credentials are sent, and never shown', async () => {
  const seen = [];
  const { host } = await fakeRegistry({
    '/schemas/ids/7': (request, response) => seen.push(request.headers.authorization) && response.writeHead(403).end(),
  });
  for (const options of [
    { host, auth: { username: 'me', password: 'se@cret' } },
    { host: host.replace('//', '//me:se%40cret@') },
  ]) {
    const codec = schemaRegistry(options).avro(Count);
    const error = await read(codec, three).catch((thrown) => thrown);
    expect(inspect([error, codec], { depth: null })).not.toMatch(/se(@|%40)cret/);
  }
  expect(seen).toEqual(Array(2).fill(`Basic ${btoa('me:se@cret')}`));
});

describe('bad bytes are bad records', () => {
  test.each([
    [/only 0/, Buffer.alloc(0)],
    [/only 4/, Buffer.alloc(4)],
    [/plain JSON/, Buffer.from('{"n":3}')],
    [/int64/, encodeToBuffer(int64(), 42n)],
    [/tombstone/, null],
    [/past the end/, framed(7, [])],
  ])('%s', async (cause, bytes) => {
    const { host, requests } = await fakeRegistry({ '/schemas/ids/7': stored(Count) });
    const attempt = read(schemaRegistry({ host }).avro(Count), bytes);
    await expect(attempt).rejects.toThrow(CodecError);
    await expect(attempt).rejects.toThrow(cause);
    expect(requests.filter((path) => path !== '/schemas/ids/7')).toEqual([]);
  });

  test('so is an unknown id, if asked for, and the miss is remembered', async () => {
    const { host, requests } = await fakeRegistry();
    const codec = schemaRegistry({ host, unknownId: 'bad-record' }).avro(Count);
    for (let count = 0; count < 3; count++) await expect(read(codec, three)).rejects.toThrow(CodecError);
    expect(requests).toHaveLength(1);
  });
});

test('200 cold reads fetch each schema and reference once, and later reads are synchronous', async () => {
  const Outer = record('Outer', field('count', 'Count'));
  const references = [{ name: 'Count', subject: 'counts', version: 2 }];
  const { host, requests } = await fakeRegistry({
    '/schemas/ids/7': stored(Outer, { references }),
    '/schemas/ids/8': stored({ ...Outer, doc: 'Later' }, { references }),
    '/subjects/counts/versions/2': stored(Count),
  });
  const codec = schemaRegistry({ host }).avro(Outer, { references: [Count] });
  await Promise.all(Array.from({ length: 200 }, (_, index) => read(codec, framed(7 + (index % 2), [6]))));

  expect(decodeBuffer(codec, three)).toEqual({ count: { n: 3 } });
  expect(requests.sort()).toEqual(['/schemas/ids/7', '/schemas/ids/8', '/subjects/counts/versions/2']);
});

describe('a schema id in a header', () => {
  const guid = '123e4567-e89b-12d3-a456-426614174000';
  const guidHeader = (...rest) => Buffer.from([1, ...Buffer.from(guid.replaceAll('-', ''), 'hex'), ...rest]);
  const readWith = (codec, bytes, headers) =>
    settled(() => codec.decodeWithHeaders(Buffer.from(bytes), 0, bytes.length, RecordHeaders.from(headers)));

  test.each(['key', 'value'])(
    'is used before the prefix for a %s, the last one counts, and it is stale afterwards',
    async (part) => {
      const { host } = await fakeRegistry({
        [`/schemas/guids/${guid}`]: stored(Count),
        '/schemas/ids/7': stored(Count),
      });
      const codec = await schemaRegistry({ host }).avro(Count).prepare({ topic: 't', part, direction: 'read' });
      const name = `__${part}_schema_id`;
      const otherName = `__${part === 'key' ? 'value' : 'key'}_schema_id`;

      expect(await readWith(codec, [6], { [name]: ['old', guidHeader()] })).toEqual({ n: 3 });
      expect(await readWith(codec, [6], { [name]: framed(7, []) })).toEqual({ n: 3 });
      expect(await readWith(codec, three, { [otherName]: guidHeader() })).toEqual({ n: 3 });
      await expect(readWith(codec, [6], { [name]: 'junk' })).rejects.toThrow(CodecError);
      expect(codec.staleHeaders).toEqual([name]);
    },
  );

  test("holds Protobuf's message indexes too", async () => {
    const proto = 'syntax = "proto3"; message A {} message B { int32 n = 1; }';
    const { host } = await fakeRegistry({ [`/schemas/guids/${guid}`]: { schema: proto, schemaType: 'PROTOBUF' } });
    const codec = schemaRegistry({ host }).protobuf(proto, { message: 'B' });
    expect(await readWith(codec, [8, 3], { __value_schema_id: guidHeader(2, 2) })).toEqual({ n: 3 });
  });
});

test('the offline stand-in asks no server, and still checks values', async () => {
  const { host, requests } = await fakeRegistry();
  const online = nullable(schemaRegistry({ host }).avro(Count));
  const codec = online.offline();

  expect(decodeBuffer(codec, encodeToBuffer(codec, { n: 3 }))).toEqual({ n: 3 });
  expect(() => encodeToBuffer(codec, { n: 'three' })).toThrow(CodecError);
  expect(codec).toMatchObject({ format: online.format, framingBytes: 5, isNullable: true, prepare: undefined });
  expect(requests).toEqual([]);
});
