import { IntegrityError, messageOf } from '../errors';

/** Where the local copy of the state lives. */
export interface Disk {
  /** An earlier user that never closed it, as after a simulated crash, can no longer change it. */
  open(): Promise<OpenDisk>;
}

/** No bytes means removal. */
export type PageChange = readonly [page: number, bytes: Buffer | undefined];

/** Numbered pages of bytes, of any size. */
export interface OpenDisk {
  /** Why what the disk held was thrown away on opening, if it was. */
  readonly damage?: string;
  /** The bytes are valid until the next call. */
  read(page: number): Uint8Array | undefined;
  /** The numbers in use, from `from` and below `to`, in order. */
  list(from: number, to: number): number[];
  /** All or nothing, and in the order of the calls. It keeps the buffers. Reads see it once it resolves. */
  write(changes: readonly PageChange[]): Promise<void>;
  clear(): Promise<void>;
  close(): Promise<void>;
}

export function unwritable(cause: unknown): IntegrityError {
  return new IntegrityError(
    `Cannot write to the state folder: ${messageOf(cause)}. What is committed is safe in the changelogs. ` +
      'Make room on its disk, or set stateDir, and start the app again.',
    { cause },
  );
}
