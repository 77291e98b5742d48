import { isUtf8 } from 'node:buffer';
import { type Codec, decodeBuffer, NotReady } from '@rxactly/core/codecs/index';
import { readJson } from '@rxactly/core/codecs/json-reader';
import { messageOf } from '@rxactly/core/errors';
import type { TopicPartition } from '@rxactly/core/log/index';
import type { RecordHeaders } from '@rxactly/core/records/headers';
import type { RawRecord } from '@rxactly/core/records/raw-record';
import type { Codecs } from '@rxactly/core/topology/topic';
import { harmless } from '../terminal';
import { toJsonForm } from './json-forms';

/** A record's contents, each as one line of JSON. */
export interface Shown {
  readonly key: string;
  readonly value: string;
  /** Why a codec refused the bytes, which are then shown as they are. */
  readonly error?: string;
}

export type Show = (record: RawRecord) => Promise<Shown>;

/** With no codecs, bytes are shown as JSON if they are that, or else as text, or else in base64. */
export function showing(codecs: Codecs<unknown, unknown> | undefined): Show {
  return async ({ key, value, headers }) => {
    let error: string | undefined;
    const show = (codec: Codec<unknown> | undefined, bytes: Buffer | null, asIs: typeof jsonOrText): string => {
      if (bytes === null) return 'null';
      if (!codec) return asIs(bytes);
      try {
        const decoded = codec.decodeWithHeaders?.(bytes, 0, bytes.length, headers) ?? decodeBuffer(codec, bytes);
        // A schema may drop or convert fields, and this is to show what the topic holds.
        return codec.format === 'json' ? oneLine(bytes) : toJsonForm(decoded);
      } catch (thrown) {
        if (thrown instanceof NotReady) throw thrown;
        error ??= messageOf(thrown);
        return asIs(bytes);
      }
    };
    for (;;) {
      try {
        return { key: show(codecs?.key, key, textOrBase64), value: show(codecs?.value, value, jsonOrText), error };
      } catch (thrown) {
        if (!(thrown instanceof NotReady)) throw thrown;
        await thrown.ready;
      }
    }
  };
}

/** The form that `send` and `dev` read. */
export function recordJson({ topic, partition }: TopicPartition, record: RawRecord, shown: Shown): string {
  const place = `"topic":${JSON.stringify(topic)},"partition":${partition},"offset":${record.offset}`;
  const error = shown.error === undefined ? '' : `,"error":${JSON.stringify(shown.error)}`;
  return `{${place},"timestamp":${record.timestamp},${contentsJson(shown, record.headers)}${error}}`;
}

export function contentsJson({ key, value }: Shown, headers: RecordHeaders): string {
  return harmless(`"key":${key},"value":${value},"headers":${headersJson(headers)}`);
}

export function recordText(
  lead: string,
  { headers }: Pick<RawRecord, 'headers'>,
  { key, value, error }: Shown,
): string {
  const extras = [...(headers.entries.length > 0 ? [headersJson(headers)] : []), ...(error ? [`(${error})`] : [])];
  return harmless([lead, key, value, ...extras].join('  '));
}

/** A name that repeats has a list. */
function headersJson({ entries }: RecordHeaders): string {
  if (entries.length === 0) return '{}';
  const byName = new Map<string, string[]>();
  for (const [name, bytes] of entries) {
    const value = bytes ? textOrBase64(bytes) : 'null';
    if (!byName.get(name)?.push(value)) byName.set(name, [value]);
  }
  const field = ([name, all]: [string, string[]]): string =>
    `${JSON.stringify(name)}:${all.length === 1 ? all[0] : `[${all.join()}]`}`;
  return `{${Array.from(byName, field).join()}}`;
}

function jsonOrText(bytes: Buffer): string {
  try {
    readJson(bytes, 0, bytes.length);
    return oneLine(bytes);
  } catch {
    return textOrBase64(bytes);
  }
}

function textOrBase64(bytes: Buffer): string {
  return toJsonForm(isUtf8(bytes) ? bytes.toString() : bytes);
}

/** In valid JSON, a line break is never within a string. */
function oneLine(json: Buffer): string {
  return json
    .toString()
    .trim()
    .replace(/[\r\n][\r\n\t ]*/g, ' ');
}
