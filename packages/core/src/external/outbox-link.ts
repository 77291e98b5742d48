import { ConfigError, IntegrityError, messageOf } from '../errors';
import { type Chunk, type CommittedOffset, type FetchRequest, LogError } from '../log';
import { batchesOf } from '../records/raw-record';
import type { Start } from '../runtime/start-positions';
import { type Cancel, within } from '../time/clock';
import { Wakeable } from '../time/wakeable';
import type { Outbox, OutboxPage, OutboxRange } from './external';
import { HOW_TO_RESET, type Link, type LinkHost, RELEASE_MS, TRAIL_MS } from './link';
import { TOPIC_HEADER } from './publish';

const FIRST_POLL_MS = 5;

/** Shows an outbox to its task as a partition, and removes the records whose publication has committed. */
export class OutboxLink implements Link {
  readonly overrides = { fetcher: this };
  private calls = 0;
  private isPollWanted = false;
  private readonly pause: Wakeable;
  private published = 0;
  private removed = 0;
  private removing: Promise<void> = Promise.resolve();
  private cancelRemoval: Cancel | undefined;

  constructor(
    private readonly outbox: Outbox,
    private readonly host: LinkHost,
  ) {
    this.pause = new Wakeable(host.runtime.choreClock);
    host.signal.addEventListener('abort', () => {
      this.pause.wake();
      this.cancelRemoval?.();
    });
  }

  get isBusy(): boolean {
    return this.calls > 0;
  }

  async open([{ position, keeper }]: readonly Start[]): Promise<CommittedOffset[]> {
    const { source } = this.host.spec.sources[0];
    const { relay, ...range } = await this.counted(this.outbox.open(source));
    if (relay.topicId !== source.topicId) {
      throw new ConfigError(
        `${this.title} is published through another topic, "${relay.topic}", in this cluster or another. Two relays ` +
          `would each publish every record. ${HOW_TO_RESET}`,
      );
    }
    if (keeper === 'database' && range.start < range.end) {
      throw new IntegrityError(
        `The group's offset for ${source.topic} has expired or was deleted, so it is not known which of positions ` +
          `${range.start} to ${range.end - 1} are published. ${HOW_TO_RESET}`,
      );
    }
    const offset = keeper === 'group' ? position.offset : range.start;
    this.check(offset, range);
    this.removed = -1; // The last owner may have been cut off between noting a removal and making it.
    this.onPublished(offset);
    return [{ ...position, offset, leaderEpoch: -1 }];
  }

  async fetch({ offset, wait, signal }: FetchRequest): Promise<Chunk> {
    for (let pauseMs = FIRST_POLL_MS; !signal?.aborted; pauseMs *= 2) {
      this.isPollWanted = false;
      const page = await this.counted(this.outbox.read(offset));
      // If we were replaced unawares, the new owner has rightly removed records that we have not read.
      if (offset < page.start) await this.host.runtime.member.confirm();
      this.check(offset, page);
      if (page.records.length > 0 || offset < page.end || !wait) return chunkOf(page);
      if (!this.isPollWanted && !this.host.signal.aborted)
        await this.pause.sleep(Math.min(pauseMs, this.outbox.pollMs));
    }
    throw new LogError('closed', 'The relay has stopped.');
  }

  poll(): void {
    this.isPollWanted = true;
    this.pause.wake();
  }

  onCommitted(offsets: readonly CommittedOffset[]): void {
    const own = offsets.find(({ topic }) => topic === this.host.spec.sources[0].source.topic);
    if (own) this.onPublished(own.offset);
  }

  async release(): Promise<void> {
    await this.host.flush();
    await within(this.host.runtime.clock, RELEASE_MS, this.removePublished());
  }

  private onPublished(position: number): void {
    this.published = position;
    if (this.host.signal.aborted) return;
    this.cancelRemoval ??= this.host.runtime.clock.after(TRAIL_MS, () => {
      void this.removePublished().then(() => {
        this.cancelRemoval = undefined;
        if (this.removed < this.published) this.onPublished(this.published);
      });
    });
  }

  private removePublished(): Promise<void> {
    const remove = async (): Promise<void> => {
      const { published } = this;
      if (published <= this.removed) return;
      await this.outbox.remove(published);
      this.removed = published;
    };
    return (this.removing = this.counted(this.removing.then(remove)).catch((error: unknown) => {
      if (this.host.signal.aborted) return;
      this.host.runtime.settings.logger.warn(`${this.title} keeps its published records for now: ${messageOf(error)}`);
    }));
  }

  private check(position: number, { start, end }: OutboxRange): void {
    if (position >= start && position <= end) return;
    const cause =
      position > end
        ? `the database has only come to ${end}. It may have been restored from a backup, and hold records that are published already`
        : `the database says that all below ${start} is published. Kafka may have lost those records`;
    throw new IntegrityError(`${this.title} is published up to position ${position}, but ${cause}. ${HOW_TO_RESET}`);
  }

  private get title(): string {
    return `Outbox "${this.outbox.name}" in ${this.outbox.system}`;
  }

  private async counted<T>(call: Promise<T>): Promise<T> {
    this.calls++;
    try {
      return await call;
    } finally {
      this.calls--;
    }
  }
}

function chunkOf({ records, end }: OutboxPage): Chunk {
  const routed = records.map((record) => ({
    ...record,
    headers: record.headers.concat([[TOPIC_HEADER, record.topic]]),
  }));
  // Positions have gaps, which a batch cannot have, so each record gets one of its own.
  const batches = batchesOf({ topic: '', partition: 0 }, routed, 0);
  return {
    batches: batches.map((batch, index) => ({ ...batch, baseOffset: records[index].position, isAppendTime: false })),
    nextOffset: records.length > 0 ? records.at(-1)!.position + 1 : end,
    leaderEpoch: -1,
    stableOffset: end,
    endOffset: end,
  };
}
