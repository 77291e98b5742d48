import { bytes, type Codec, decodeBuffer, encodeToBuffer, nullable } from '@rxactly/core/codecs/index';
import { CodecError, messageOf } from '@rxactly/core/errors';
import { type PrepareCodec, prepareCodec } from '@rxactly/core/output/destinations';
import type { RecordHeaders } from '@rxactly/core/records/headers';
import type { Codecs, Topic } from '@rxactly/core/topology/topic';
import { UsageError } from '../failure';
import { fromJsonForm } from './json-forms';
import { type LineFlags, lineParser, type ParsedLine } from './line-parser';
import { type InputFile, mapLines } from './lines';

export interface FileRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly timestamp: number | undefined;
  readonly headers: RecordHeaders | undefined;
}

export interface Reading {
  readonly topic: string;
  /** Prepared for writing. */
  readonly codecs: Codecs<unknown, unknown>;
  readonly flags: LineFlags;
  /** The step that would fail on a record with no key. */
  readonly keyedStep: string | undefined;
  /** Whether JSON must also pass the topic's schema, which only its readers check. */
  readonly checksSchema: boolean;
}

/** For codecs that must call no server. */
export const prepareOffline: PrepareCodec = async (codec, use) => codec.offline?.() ?? prepareCodec(codec, use);

/** The same topic, for records that are encoded already. */
export function rawTopic({ name, partitioner }: Topic): Topic<Buffer, Buffer | null> {
  return { name, partitioner, key: bytes(), value: nullable(bytes()) };
}

/** Encodes a whole file, or names its first bad line. `lines` has each record's line number. */
export function readRecords(file: InputFile, reading: Reading): { records: FileRecord[]; lines: number[] } {
  const { topic, codecs, flags, keyedStep, checksSchema } = reading;
  const parse = lineParser(topic, flags);
  const lines: number[] = [];
  const records = mapLines(file, (line, number): FileRecord => {
    const parsed = parse(line);
    if (parsed.key === undefined && keyedStep !== undefined) {
      throw new UsageError(
        `The record has no key, and step "${keyedStep}" works by key. Name the field that holds it with --key, ` +
          'or write each line as {"key": ..., "value": ...}.',
      );
    }
    const key = keyOf(codecs.key, parsed.key);
    const value = valueOf(codecs.value, parsed);
    if (checksSchema && codecs.value.format === 'json') decodeBuffer(codecs.value, value);
    if (checksSchema && codecs.key.format === 'json' && key) decodeBuffer(codecs.key, key);
    lines.push(number);
    return { key, value, timestamp: parsed.timestamp, headers: parsed.headers };
  });
  return { records, lines };
}

function keyOf(codec: Codec<unknown>, json: unknown): Buffer | null {
  if (json === undefined || json === null) return null;
  const isWhole = typeof json === 'bigint' || Number.isSafeInteger(json);
  try {
    return encode(codec, codec.format === 'text' && isWhole ? (json as number).toString() : json);
  } catch (error) {
    throw new CodecError(`The key does not fit. ${messageOf(error)}`);
  }
}

function valueOf(codec: Codec<unknown>, { value, valueJson }: ParsedLine): Buffer | null {
  return codec.format === 'json' && value !== null ? valueJson() : encode(codec, value);
}

function encode(codec: Codec<unknown>, json: unknown): Buffer | null {
  if (codec.format === 'json') return encodeToBuffer(codec, json);
  const value = fromJsonForm(json);
  if (codec.format === 'bytes' && typeof value === 'string') return Buffer.from(value);
  try {
    return encodeToBuffer(codec, value);
  } catch (error) {
    // JSON has one kind of integer, and int64() takes a bigint or a number as it was told to.
    if (codec.format === 'int64' && Number.isSafeInteger(value)) return encodeToBuffer(codec, BigInt(value as number));
    const message = messageOf(error);
    if (/be a Date/.test(message)) throw new CodecError(`${message} Write it as {"$date": "2026-03-01T09:00:00Z"}.`);
    if (/(be|writes) (a Buffer|bytes)/.test(message))
      throw new CodecError(`${message} Write it as {"$base64": "AQI="}.`);
    throw error;
  }
}
