import { closeSync, existsSync, openSync, readFileSync, readSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { RootDatabase } from 'lmdb';
import { messageOf, RxactlyError } from '../errors';
import { type Disk, type OpenDisk, type PageChange, unwritable } from './disk';
import type { StateFolder } from './state-folder';

type Database = RootDatabase<Buffer, number>;
type Lmdb = typeof import('lmdb');

const PAGE_BYTES = 4096;
const MAGIC = 0xbeefc0de;
/** In each of the two pages that head the file. */
const MAGIC_AT = 24;
const PROBE_PAGE = -1;
/** Enough for LMDB's lock file and its first writes. */
const ROOM_TO_OPEN_BYTES = 256 << 10;
const REASON_WAIT_MS = 100;

/** Keeps the pages in one LMDB file in the folder. Closing it releases the folder. */
export async function lmdbDisk(folder: StateFolder): Promise<Disk> {
  const lmdb = await import('lmdb');
  return { open: () => new LmdbDisk(folder).open(lmdb) };
}

/** LMDB trusts its file, and takes the process down with it if that is damaged. So the file is checked first. */
class LmdbDisk implements OpenDisk {
  damage: string | undefined;
  private database!: Database;
  private readonly file: string;
  /** The least size that the file can have, since it never shrinks. */
  private readonly sizeFile: string;
  /** Exists while the file is first walked, and stays if it proves damaged. */
  private readonly checkingFile: string;
  private size = 0;

  constructor(private readonly folder: StateFolder) {
    this.file = join(folder.path, 'state.mdb');
    this.sizeFile = join(folder.path, 'state.size');
    this.checkingFile = join(folder.path, 'state.checking');
  }

  async open(lmdb: Lmdb): Promise<OpenDisk> {
    this.checkRoom();
    this.damage = this.findDamage();
    writeFileSync(this.checkingFile, '');
    if (this.damage === undefined) {
      try {
        this.openFile(lmdb);
      } catch (error) {
        this.damage = messageOf(error);
        await (this.database as Database | undefined)?.close();
      }
    }
    if (this.damage !== undefined) {
      for (const path of [this.sizeFile, this.file]) rmSync(path, { force: true });
      this.openFile(lmdb);
    }
    rmSync(this.checkingFile);
    return this;
  }

  read(page: number): Uint8Array | undefined {
    // lmdb hands out one shared buffer, with a `length` of its own that native code does not see.
    const bytes = this.database.getBinaryFast(page);
    return bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  list(from: number, to: number): number[] {
    return [...this.database.getKeys({ start: from, end: to })];
  }

  async write(changes: readonly PageChange[]): Promise<void> {
    const { database } = this;
    const written = database.batch(() => {
      for (const [page, bytes] of changes) void (bytes ? database.put(page, bytes) : database.remove(page));
    });
    await this.committed(written);
    database.resetReadTxn();
    const { size } = statSync(this.file);
    if (size > this.size) writeFileSync(this.sizeFile, `${(this.size = size)}\n`);
  }

  async clear(): Promise<void> {
    await this.committed(this.database.clearAsync());
  }

  async close(): Promise<void> {
    await this.database.close().finally(() => this.folder.release());
  }

  private async committed(write: Promise<unknown>): Promise<void> {
    try {
      await write;
    } catch (error) {
      // lmdb gives the reason as a second promise, whose rejection would otherwise end the process.
      const told = (error as { commitError?: Promise<never> }).commitError?.catch((cause: unknown) => cause);
      const reason = await Promise.race([told, setTimeout(REASON_WAIT_MS)]);
      // The system's errors have positive codes, and LMDB's own, which mean damage, have negative ones.
      if (Number((reason as { code?: number } | undefined)?.code) < 0) writeFileSync(this.checkingFile, '');
      throw reason ?? error;
    }
  }

  private openFile(lmdb: Lmdb): void {
    rmSync(`${this.file}-lock`, { force: true });
    this.database = lmdb.open<Buffer, number>(this.file, {
      encoding: 'binary',
      pageSize: PAGE_BYTES,
      overlappingSync: false,
      eventTurnBatching: false,
    });
    // A damaged tree ends a walk early, with no error. A write also reaches LMDB's list of free pages.
    const { database } = this;
    const { entryCount } = database.getStats() as { entryCount: number };
    if (database.getKeysCount() !== entryCount) throw new RxactlyError('some of its pages cannot be reached');
    if (entryCount > 0) database.putSync(PROBE_PAGE, Buffer.of(0));
  }

  /** LMDB maps its lock file before writing it, which on a full disk kills the process with SIGBUS. */
  private checkRoom(): void {
    const file = join(this.folder.path, 'state.room');
    try {
      writeFileSync(file, Buffer.alloc(ROOM_TO_OPEN_BYTES, 1));
    } catch (cause) {
      throw unwritable(cause);
    } finally {
      rmSync(file, { force: true });
    }
  }

  private findDamage(): string | undefined {
    if (existsSync(this.checkingFile)) return 'the last process could not read its file';
    const size = statSync(this.file, { throwIfNoEntry: false })?.size ?? 0;
    if (existsSync(this.sizeFile) && size < Number(readFileSync(this.sizeFile, 'utf8')))
      return 'its file was cut short';
    if (size === 0) return undefined;
    const head = Buffer.alloc(2 * PAGE_BYTES);
    const descriptor = openSync(this.file, 'r');
    try {
      readSync(descriptor, head);
    } finally {
      closeSync(descriptor);
    }
    const isLmdb = [0, PAGE_BYTES].every((page) => head.readUInt32LE(page + MAGIC_AT) === MAGIC);
    return isLmdb && size % PAGE_BYTES === 0 ? undefined : 'its file is not a whole LMDB file';
  }
}
