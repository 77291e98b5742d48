import { bytes, float64, int64, json, nullable, text } from 'rxactly';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readJson } from '@rxactly/core/codecs/json-reader';
import { fieldText, fromJsonForm, toJsonForm } from '../src/records/json-forms';
import { type Reading, readRecords } from '../src/records/read-records';
import { placeOf, spanText, timeOf } from '../src/times';

function read(content: string | Buffer, flags: Reading['flags'] = {}, codecs: Partial<Reading['codecs']> = {}) {
  const reading = { topic: 't', flags, codecs: { key: text(), value: json(), ...codecs }, checksSchema: true };
  return readRecords({ name: 'file', bytes: Buffer.from(content) }, { ...reading, keyedStep: undefined });
}
const plain = (...args: Parameters<typeof read>) =>
  read(...args).records.map(({ key, value }) => [key?.toString() ?? null, value?.toString() ?? null]);

describe('a file of lines', () => {
  it.each([
    ['CRLF', '{"a":1}\r\n{"a":"é"}\r\n', [1, 2]],
    ['CR', '{"a":1}\r{"a":"é"}', [1, 2]],
    ['byte-order marks, as after cat', '\ufeff{"a":1}\n\ufeff{"a":"é"}\n', [1, 2]],
    ['blank lines and spaces', '\ufeff\r\n  {"a":1}\t\n \t\n{"a":"é"} \n\n', [2, 4]],
  ])('may have %s', (_, content, numbers) => {
    expect(plain(content)).toEqual([
      [null, '{"a":1}'],
      [null, '{"a":"é"}'],
    ]);
    expect(read(content).lines).toEqual(numbers);
  });

  it.each([
    [Buffer.from('\ufeff{"a":1}\n', 'utf16le'), /line 1: The bytes look like UTF-16/],
    [Buffer.from('{"a":1}\n{"a":"é"}\n', 'latin1'), /line 2: The bytes are not valid UTF-8/],
    ['{\n  "a": 1\n}\n', /line 1: .*must be on one line/],
    ['{"a":"NaN, //",}', /line 1: .*A comma has nothing after it/],
    ['{"a":NaN}', /line 1: .*JSON has no NaN/],
    ['// Payments\n{"a":1}', /line 1: .*no comments/],
    ["{'a':1}", /line 1: .*double quotes/],
    ['{"key":"a","value":"raw","error":"Not JSON"}', /line 1: Its codec could not read this record/],
    ['[{"a":1},{"a":2}]\n', /line 1: This is a list/],
    ['{"value":1,"timestamp":5}', /line 1: .*--lines values or --lines records/],
    ['{"key":"a","value":1,"timestmap":5}', /line 1: .*--lines values or --lines records/],
    ['{"key":"a","value":1}\n{"a":1}', /line 2: The first line is a record/],
    ['{"a":1}\n{"key":"a","value":1}', /line 2: This looks like a record/],
    ['{"key":"a","value":null}', /line 1: .*nullable/],
    ['{"key":1.5,"value":1}', /line 1: The key does not fit/],
    ['{"key":"a","value":1,"headers":{"n":1}}', /line 1: Header "n" must be text/],
    ['{"key":"a","value":1,"timestamp":1767225600}', /line 1: .*looks like seconds/],
  ])('is refused by line: %s', (content, message) => {
    expect(() => read(content)).toThrow(message);
  });

  it('keeps every digit of a JSON value', () => {
    const value = '{"amount": 12345678901234567.890, "note": "},\\"value\\":"}';
    expect(plain(`{"value": ${value} ,"key":7}`)).toEqual([['7', value]]);
  });

  it('takes keys and times from fields, per topic', () => {
    const flags = { key: ['id', 't=user.id', 'other=x'], timestamp: ['at'] };
    const [record] = read('{"id":1,"user":{"id":"u"},"at":"2026-03-01T09:00:00+01:00"}', flags).records;
    expect([String(record.key), record.timestamp]).toEqual(['u', Date.UTC(2026, 2, 1, 8)]);
    expect(() => read('{"id":1}', { key: ['toString'] })).toThrow(/no field "toString"/);
  });

  it('is read as the flag says where its lines could be either', () => {
    expect(plain('{"key":"a","value":1}', { lines: 'values' })).toEqual([[null, '{"key":"a","value":1}']]);
    expect(plain('{"value":1}', { lines: 'records' })).toEqual([[null, '1']]);
    expect(plain('a "b"\r\n', { lines: 'text' }, { value: text() })).toEqual([[null, 'a "b"']]);
  });

  it('fits the values to the codecs', () => {
    const hex = (content: string, codecs: Parameters<typeof read>[2]) =>
      read(content, {}, codecs).records.map(({ key, value }) => [key?.toString('hex'), value?.toString('hex')])[0];
    expect(hex('{"key":1,"value":{"$base64":"/wA="}}', { key: int64(), value: bytes() })).toEqual([
      '0000000000000001',
      'ff00',
    ]);
    expect(hex('{"key":9007199254740993,"value":null}', { key: int64(), value: nullable(float64()) })).toEqual([
      '0020000000000001',
      undefined,
    ]);
  });
});

describe('JSON forms', () => {
  it('bring back what JSON lacks', () => {
    const value = {
      at: new Date(-5),
      raw: Buffer.of(0, 255),
      big: 2n ** 60n,
      odd: [NaN, -Infinity],
      by: new Map([[1, new Set('a')]]),
    };
    const written = Buffer.from(toJsonForm(value));
    expect(fromJsonForm(readJson(written, 0, written.length))).toEqual(value);
  });

  it("find any field's text", () => {
    const property = fc.property(fc.jsonValue(), fc.jsonValue(), fc.jsonValue(), (key, value, after) => {
      expect(fieldText(JSON.stringify({ key, value, after }), 'value')).toBe(JSON.stringify(value));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('times', () => {
  it.each([
    ['2026-03-01', Date.UTC(2026, 2, 1)],
    ['2026-03-01 09:30:00.25+02', Date.UTC(2026, 2, 1, 7, 30, 0, 250)],
    ['2026-03-01T09:30-0500', Date.UTC(2026, 2, 1, 14, 30)],
    ['1772357400000', 1772357400000],
  ])('reads %s', (given, time) => {
    expect(timeOf(given, 'It')).toBe(time);
  });

  it.each([
    ['2026-03-01T09:30', /no time zone/],
    ['2026-02-30', /no time since 1970/],
    ['01/02/2026', /must be a time such as/],
    [1772357400000000, /a finer unit/],
  ])('refuses %s', (given, message) => {
    expect(() => timeOf(given, 'It')).toThrow(message);
  });

  it('takes a span as before now, and no bare number', () => {
    const before = Date.now();
    const { time } = placeOf('2h', '--to') as { time: number };
    expect(time + 7_200_000).toSatisfy((now: number) => now >= before && now <= Date.now());
    expect(() => placeOf('1200', '--to')).toThrow(/--to must be start, end/);
  });

  it('shows spans in two units', () => {
    expect([250, 61_000, 90_000_000].map(spanText)).toEqual(['250ms', '1m 1s', '1d 1h']);
  });
});
