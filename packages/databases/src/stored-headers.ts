import { RecordHeaders } from '@rxactly/core/records/headers';

export const toBase64 = (bytes: Buffer | null): string | null => bytes && bytes.toString('base64');
export const fromBase64 = (text: string | null): Buffer | null => (text === null ? null : Buffer.from(text, 'base64'));

/** JSON in ASCII, which any character set can hold: a list of pairs, each a name and a value in Base64 or null. */
export function headersToText({ entries }: RecordHeaders): string | null {
  if (entries.length === 0) return null;
  return JSON.stringify(entries.map(([name, value]) => [name, toBase64(value)])).replace(
    /[\u0080-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function headersFromText(text: string | null): RecordHeaders {
  if (text === null) return RecordHeaders.none;
  const pairs = JSON.parse(text) as [string, string | null][];
  return new RecordHeaders(pairs.map(([name, value]) => [name, fromBase64(value)]));
}
