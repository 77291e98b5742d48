import { readJson } from '@rxactly/core/codecs/json-reader';
import { readUtf8 } from '@rxactly/core/codecs/utf8';
import { messageOf } from '@rxactly/core/errors';
import { type HeadersInit, RecordHeaders } from '@rxactly/core/records/headers';
import { UsageError } from '../failure';
import { timeOf } from '../times';
import { fieldText, fromJsonForm } from './json-forms';

export interface LineFlags {
  readonly lines?: 'values' | 'records' | 'text';
  /** Each is a field, or `topic=field`. */
  readonly key?: readonly string[];
  readonly timestamp?: readonly string[];
}

/** Keys and values are still parsed JSON. */
export interface ParsedLine {
  /** Undefined if the line says nothing of it, and null if it says that there is none. */
  readonly key?: unknown;
  readonly value: unknown;
  /** The value as it was typed. */
  readonly valueJson: () => Buffer;
  readonly timestamp?: number;
  readonly headers?: RecordHeaders;
}

type Fields = Readonly<Record<string, unknown>>;

/** With those that `tail --json` adds. */
const RECORD_FIELDS = ['key', 'value', 'timestamp', 'headers', 'topic', 'partition', 'offset', 'error'];
const SAY_WHICH = 'Say which with --lines values or --lines records.';

const LONGEST_EXPLAINED = 4096;
const MISTAKES: readonly (readonly [RegExp, string])[] = [
  [/^[[{]$|^\[.*,$/, "Each value must be on one line: jq -c . rewrites a file so, and jq -c '.[]' a list."],
  [/^```/, 'Remove the Markdown fence.'],
  [/^#|\/\/|\/\*/, 'JSON has no comments.'],
  [/,\s*([}\]]|$)/, 'A comma has nothing after it.'],
  [/\b(NaN|Infinity|undefined|None|True|False)\b/, 'JSON has no NaN, Infinity, undefined, None, True or False.'],
  [/['“”]/, 'Text needs straight double quotes.'],
];

/** For the lines of one file, in order: unless a flag says so, the first shows whether they are records or values. */
export function lineParser(topic: string, flags: LineFlags): (line: Buffer) => ParsedLine {
  const [keyField, timeField] = [flags.key, flags.timestamp].map((choices) => fieldFor(topic, choices));
  let kind = flags.lines;
  return (line) => {
    if (kind === 'text') {
      const value = readUtf8(line, 0, line.length);
      return { value, valueJson: () => Buffer.from(JSON.stringify(value)) };
    }
    const json = parse(line);
    if (!flags.lines) {
      const own = kindOf(json, kind === undefined);
      if (own !== (kind ??= own)) {
        throw new UsageError(
          own === 'records'
            ? `This looks like a record with "key" and "value", but the first line is a bare value. ${SAY_WHICH}`
            : 'The first line is a record with "key" and "value", but this one is not.',
        );
      }
    }
    const parsed = kind === 'records' ? recordOf(json, line) : { value: json, valueJson: () => trimmed(line) };
    if (keyField === undefined && timeField === undefined) return parsed;
    return {
      ...parsed,
      ...(keyField && { key: fieldAt(parsed.value, keyField, '--key') ?? undefined }),
      ...(timeField && { timestamp: timeIn(fieldAt(parsed.value, timeField, '--timestamp'), `"${timeField}"`) }),
    };
  };
}

/** A misspelt topic in `--key topic=field` would otherwise be ignored. */
export function checkLineFlags(topics: readonly string[], { key = [], timestamp = [], lines }: LineFlags): void {
  const choices = [...key, ...timestamp];
  if (lines === 'text' && choices.length > 0) throw new UsageError('With --lines text, a value has no fields.');
  const stray = choices.find((choice) => choice.includes('=') && !topics.includes(choice.split('=')[0]));
  if (stray) throw new UsageError(`"${stray}" names a topic that no file is given for.`);
}

function fieldFor(topic: string, choices: readonly string[] = []): string | undefined {
  const own = choices.findLast((choice) => choice.startsWith(`${topic}=`));
  return own?.slice(topic.length + 1) ?? choices.findLast((choice) => !choice.includes('='));
}

function parse(line: Buffer): unknown {
  try {
    return readJson(line, 0, line.length);
  } catch (error) {
    const outsideStrings = line
      .toString('utf8', 0, LONGEST_EXPLAINED)
      .replace(/"(?:[^"\\]|\\.)*"/g, '""')
      .trim();
    const advice = MISTAKES.find(([pattern]) => pattern.test(outsideStrings))?.[1];
    throw new UsageError(`${messageOf(error)} ${advice ?? 'Each line must hold one JSON value, in UTF-8.'}`);
  }
}

function kindOf(json: unknown, isFirst: boolean): 'records' | 'values' {
  if (isFirst && Array.isArray(json)) {
    throw new UsageError(
      "This is a list. To make a line of each item, use jq -c '.[]'. If the list is one value, add --lines values.",
    );
  }
  if (!isObject(json) || !('value' in json)) return 'values';
  const hasKey = 'key' in json;
  const hasOthers = Object.keys(json).some((name) => !RECORD_FIELDS.includes(name));
  if (hasKey === hasOthers && isFirst)
    throw new UsageError(`This may be a bare value, or a record with its value under "value". ${SAY_WHICH}`);
  return hasOthers ? 'values' : 'records';
}

function recordOf(json: unknown, line: Buffer): ParsedLine {
  if (!isObject(json) || !('value' in json)) throw new UsageError('A record needs a "value".');
  const stray = Object.keys(json).find((name) => !RECORD_FIELDS.includes(name));
  if (stray !== undefined)
    throw new UsageError(`A record has no field ${JSON.stringify(stray)}, only key, value, timestamp and headers.`);
  if ('error' in json)
    throw new UsageError(
      'Its codec could not read this record, so these are not its bytes. Mend it, and remove "error".',
    );
  const { key, value, timestamp = null, headers = null } = json;
  if (headers !== null && !isObject(headers)) throw new UsageError('"headers" must be an object.');
  return {
    key,
    value,
    valueJson: () => Buffer.from(fieldText(line.toString(), 'value')!),
    timestamp: timestamp === null ? undefined : timeIn(timestamp, '"timestamp"'),
    headers: headers === null ? undefined : RecordHeaders.from(fromJsonForm(headers) as HeadersInit),
  };
}

function timeIn(value: unknown, what: string): number {
  return timeOf(isObject(value) ? value.$date : value, what);
}

/** A dot leads into an object, unless a field has it in its name. */
function fieldAt(value: unknown, path: string, flag: string): unknown {
  const step = (from: unknown, name: string): unknown =>
    typeof from === 'object' && from !== null && Object.hasOwn(from, name) ? (from as Fields)[name] : undefined;
  const own = step(value, path);
  const found = own === undefined ? path.split('.').reduce(step, value) : own;
  if (found === undefined) throw new UsageError(`The value has no field "${path}", which ${flag} names.`);
  return found;
}

function trimmed(line: Buffer): Buffer {
  return line[0] > 0x20 && line[line.length - 1] > 0x20 ? line : Buffer.from(line.toString().trim());
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
