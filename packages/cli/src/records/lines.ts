import { statSync } from 'node:fs';
import { messageOf } from '@rxactly/core/errors';
import { readFile } from '../config';
import { UsageError } from '../failure';

/** What one transaction may hold. */
const LARGEST_INPUT_BYTES = 256 << 20;
const BYTE_ORDER_MARK = 0xefbbbf;
const [LF, CR, SPACE, TAB] = [0x0a, 0x0d, 0x20, 0x09];

export interface InputFile {
  readonly name: string;
  readonly bytes: Buffer;
}

/** `-` is standard input. */
export async function readInput(path: string): Promise<InputFile> {
  const name = path === '-' ? 'standard input' : path;
  const checkSize = (size: number): void => {
    if (size > LARGEST_INPUT_BYTES) throw new UsageError(`${name} is over 256 MiB. Split it, as with split -C 200m.`);
  };
  if (path !== '-') {
    checkSize(statSync(path, { throwIfNoEntry: false })?.size ?? 0);
    return { name, bytes: readFile(path) };
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    checkSize((size += chunk.length));
    chunks.push(chunk);
  }
  return { name, bytes: Buffer.concat(chunks) };
}

/** Reads each line that is not blank, and names the one that `read` throws on. */
export function mapLines<T>({ name, bytes }: InputFile, read: (line: Buffer, number: number) => T): T[] {
  const results: T[] = [];
  for (let start = 0, number = 1; start < bytes.length; number++) {
    // On any line, since files get joined.
    if (start + 3 <= bytes.length && bytes.readUIntBE(start, 3) === BYTE_ORDER_MARK) start += 3;
    let end = start;
    while (end < bytes.length && bytes[end] !== LF && bytes[end] !== CR) end++;
    const line = bytes.subarray(start, end);
    start = end + (bytes[end] === CR && bytes[end + 1] === LF ? 2 : 1);
    if (line.every((byte) => byte === SPACE || byte === TAB)) continue;
    try {
      results.push(read(line, number));
    } catch (error) {
      throw lineError(name, number, error);
    }
  }
  return results;
}

export function lineError(file: string, line: number, error: unknown): UsageError {
  return new UsageError(`${file}, line ${line}: ${messageOf(error)}`);
}
