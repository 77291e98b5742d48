import { viewOf } from '../bytes/byte-writer';
import { IntegrityError } from '../errors';
import { type Chunk, isLogError, type Log, LogError } from '../log';
import type { Logger } from '../logger';
import { RecordCursor } from '../records/record-cursor';
import type { Clock } from '../time/clock';
import type { Copy } from './copy';
import type { Housekeeper } from './housekeeper';
import { Span } from './keys/span';
import { CHANGELOG_FORMAT } from './keys/store-key';
import type { RestoreProgress } from './task-state';
import { Turnstile } from './turnstile';

const KAFKA_DELETE_RETENTION_MS = 86_400_000;
/** The rest allows for clocks that differ, and for the time that catching up takes. */
const TRUSTED_SHARE_OF_RETENTION = 0.5;
const LARGEST_PRELOAD_BYTES = 2 << 20;
/** Each holds two chunks in memory. */
const MOST_READERS = 16;

/** Brings copies up to their changelogs. */
export class Restorer {
  private readonly trustedMs = new Map<string, Promise<number>>();
  private readonly turnstile = new Turnstile(MOST_READERS);

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
    private readonly logger: Logger,
    private readonly housekeeper: Housekeeper,
  ) {}

  async restore(copy: Copy, signal: AbortSignal, onProgress?: (progress: RestoreProgress) => void): Promise<void> {
    const { store, partition } = copy;
    const place = [{ topic: copy.changelog.topic.name, partition }];
    const startedAt = this.clock.now();
    // The end, not the stable offset: a zombie's open transaction can hold that below what the last owner committed.
    const [[earliest], [endOffset], trustedMs] = await Promise.all([
      this.log.offsets(place, 'earliest'),
      this.log.offsets(place, 'end'),
      this.trustOf(copy),
    ]);
    checkSignal(signal);
    if (this.housekeeper.failure) throw this.housekeeper.failure;
    const bytes = copy.onDisk.byteLength;
    if (bytes <= LARGEST_PRELOAD_BYTES && bytes > 0 && this.housekeeper.hasRoomFor(4 * bytes)) copy.preload();
    if (copy.damage) this.wipe(copy, 'it is damaged');
    else if (copy.isEmpty && copy.offset === 0) copy.syncedAt = startedAt;
    else if (copy.offset < earliest || copy.offset > endOffset) this.wipe(copy, 'its offset is not in the changelog');
    // One offset past the copy is the marker of its own last transaction.
    else if (endOffset > copy.offset + 1 && startedAt - copy.syncedAt > trustedMs) {
      this.wipe(copy, 'it is so old that the changelog may have forgotten deletions since');
    }
    copy.offset = Math.max(copy.offset, earliest);
    const report = (): void => onProgress?.({ store, partition, offset: Math.min(copy.offset, endOffset), endOffset });
    report();
    try {
      await this.readUpTo(copy, endOffset, signal, report);
    } catch (error) {
      if (!isLogError(error, 'out-of-range') || copy.offset === earliest) throw error;
      checkSignal(signal);
      this.wipe(copy, 'the changelog was cut back');
      return this.restore(copy, signal, onProgress);
    }
    copy.syncedAt = Math.max(copy.syncedAt, startedAt);
  }

  /** Ends only by rejecting. */
  async follow(copy: Copy, signal: AbortSignal, onState: (isCaughtUp: boolean) => void): Promise<never> {
    const trustedMs = await this.trustOf(copy);
    for (;;) {
      await this.restore(copy, signal);
      onState(true);
      // Starting over now and then keeps the copy of a quiet changelog from seeming old.
      const round = new AbortController();
      const endRound = (): void => round.abort();
      const cancel = this.clock.after(Math.max(trustedMs / 2, 1000), endRound);
      signal.addEventListener('abort', endRound);
      try {
        for (let endOffset = copy.offset; !signal.aborted;) {
          const askedAt = this.clock.now();
          const chunk = await this.fetch(copy, copy, endOffset, round.signal);
          if (this.clock.now() - copy.syncedAt > trustedMs) break;
          await this.apply(copy, chunk, round.signal);
          endOffset = chunk.endOffset;
          const isCaughtUp = chunk.nextOffset >= chunk.stableOffset;
          if (isCaughtUp) copy.syncedAt = askedAt;
          if (!signal.aborted) onState(isCaughtUp);
        }
      } catch (error) {
        if (signal.aborted || !(round.signal.aborted || isLogError(error, 'out-of-range'))) throw error;
      } finally {
        cancel();
        signal.removeEventListener('abort', endRound);
      }
      checkSignal(signal);
    }
  }

  /** Goes by position, since the last offsets may be markers, aborted, or compacted away. */
  private async readUpTo(copy: Copy, endOffset: number, signal: AbortSignal, report: () => void): Promise<void> {
    for (let knownEndOffset = endOffset; copy.offset < endOffset;) {
      await this.turnstile.run(signal, () => this.readWhatIsThere(copy, endOffset, signal, report));
      checkSignal(signal);
      if (copy.offset >= endOffset) break;
      // An open transaction is in the way. Waiting for it must not hold up other restores.
      const chunk = await this.fetch(copy, copy, knownEndOffset, signal);
      knownEndOffset = chunk.endOffset;
      await this.apply(copy, chunk, signal);
      report();
    }
    checkSignal(signal);
  }

  private async readWhatIsThere(copy: Copy, endOffset: number, signal: AbortSignal, report: () => void): Promise<void> {
    for (let next: Promise<Chunk> | undefined = this.fetch(copy, copy, undefined, signal); next;) {
      const chunk: Chunk = await next;
      const after = { offset: chunk.nextOffset, leaderEpoch: chunk.leaderEpoch };
      next =
        after.offset > copy.offset && after.offset < endOffset ? this.fetch(copy, after, undefined, signal) : undefined;
      next?.catch(() => undefined); // Nobody awaits it if this chunk fails.
      await this.apply(copy, chunk, signal);
      report();
    }
  }

  /** Waits for news only if it is given an end offset. */
  private fetch(
    { changelog: { topic }, partition }: Copy,
    { offset, leaderEpoch }: { offset: number; leaderEpoch: number },
    knownEndOffset: number | undefined,
    signal: AbortSignal,
  ): Promise<Chunk> {
    return this.log.fetch({
      topic: topic.name,
      topicId: topic.id,
      partition,
      offset,
      leaderEpoch: leaderEpoch < 0 ? undefined : leaderEpoch,
      wait: knownEndOffset !== undefined,
      knownEndOffset,
      signal,
    });
  }

  private apply(copy: Copy, chunk: Chunk, signal: AbortSignal): Promise<void> {
    checkSignal(signal);
    if (chunk.nextOffset <= copy.offset) return Promise.resolve();
    try {
      putRecords(copy, chunk);
    } catch (error) {
      copy.rollBackTo(copy.committed);
      throw error;
    }
    chunk.release?.();
    copy.settle();
    copy.offset = chunk.nextOffset;
    copy.leaderEpoch = chunk.leaderEpoch;
    copy.collectGarbage();
    return this.housekeeper.keepUp();
  }

  wipe(copy: Copy, reason: string): void {
    this.logger.warn(
      `The local copy of store "${copy.store}", partition ${copy.partition}, is rebuilt from its changelog, ` +
        `because ${reason}.`,
    );
    this.housekeeper.wipe(copy);
  }

  /** For how long a copy can be left behind, and still learn of every deletion. */
  private trustOf({ changelog: { topic } }: Copy): Promise<number> {
    let trusted = this.trustedMs.get(topic.name);
    if (!trusted) {
      trusted = this.log
        .topicConfig(topic.name)
        .then((config) => Number(config['delete.retention.ms'] ?? KAFKA_DELETE_RETENTION_MS))
        .then((retentionMs) => retentionMs * TRUSTED_SHARE_OF_RETENTION);
      this.trustedMs.set(topic.name, trusted);
      const forget = (): boolean => this.trustedMs.delete(topic.name);
      trusted.then(forget, forget);
    }
    return trusted;
  }
}

function putRecords(copy: Copy, chunk: Chunk): void {
  const key = new Span();
  const value = new Span();
  for (const at = new RecordCursor(chunk.batches, copy.offset); at.next();) {
    if (at.bytes !== key.bytes) {
      key.bytes = at.bytes;
      key.view = viewOf(at.bytes);
    }
    if (at.keyLength < 2 || at.bytes[at.keyStart] !== CHANGELOG_FORMAT) {
      throw new IntegrityError(
        `The record at offset ${at.offset} of changelog "${copy.changelog.topic.name}", partition ${copy.partition}, ` +
          'was written by a later release of rxactly, or by another program. Upgrade, or remove the record.',
      );
    }
    key.start = at.keyStart;
    key.length = at.keyLength;
    copy.table.put(key, key.hash(), value.point(key, at.valueStart, at.valueLength));
  }
}

function checkSignal(signal: AbortSignal): void {
  if (signal.aborted) throw new LogError('closed', 'The restore was called off.', { cause: signal.reason });
}
