import { Observable, type Subscriber } from 'rxjs';
import { NotReady } from '../codecs/codec';
import { RecordError } from '../errors';
import { isLogError, type Log, type TopicInfo } from '../log';
import { checkOptionNames } from '../options';
import { existingTopic, type PrepareCodec, prepareCodecs } from '../output/destinations';
import { decoderOf } from '../records/decoder';
import type { RecordHeaders } from '../records/headers';
import type { Input } from '../records/stream-record';
import { checkStartAt, offsetQueryOf, type StartAt } from '../runtime/settings';
import type { Trouble } from '../runtime/trouble';
import { sharedAbortController } from '../abort-controller';
import { FetchBudget } from '../task/fetch-budget';
import { PartitionReader } from '../task/partition-reader';
import { type Clock, sleep } from '../time/clock';
import { checkTopic, type Topic } from '../topology/topic';

export interface CommittedRecord<K, V> {
  readonly key: K | null;
  readonly value: V;
  readonly timestamp: number;
  readonly headers: RecordHeaders;
  readonly partition: number;
  readonly offset: number;
}

export interface ObserveOptions {
  /** `'latest'` by default: what is committed from the subscription on. */
  readonly startAt?: StartAt;
}

export interface ObserverSetting {
  readonly app: string;
  readonly log: Log;
  readonly clock: Clock;
  readonly prepare: PrepareCodec;
  readonly trouble: Trouble;
}

const METADATA_MS = 5000;

/** Reads committed records for the host, outside the group: every subscriber gets every partition. */
export class Observer {
  private readonly subscribers = new Set<Subscriber<never>>();
  private readonly starting = new Set<Promise<unknown>>();
  private isClosed = false;

  constructor(private readonly setting: ObserverSetting) {}

  observe<K, V>(topic: Topic<K, V>, options: ObserveOptions = {}): Observable<CommittedRecord<K, V>> {
    checkTopic('observe()', topic);
    checkOptionNames('observe()', options, ['startAt']);
    const startAt = checkStartAt(options.startAt ?? 'latest');
    return new Observable((subscriber) => {
      if (this.isClosed) return subscriber.complete();
      const ended = sharedAbortController();
      const reading = new Reading(
        topic,
        subscriber as Subscriber<CommittedRecord<unknown, unknown>>,
        ended.signal,
        this.setting,
      );
      const started: Promise<unknown> = reading.start(startAt).then(() => this.starting.delete(started));
      this.starting.add(started);
      this.subscribers.add(subscriber);
      return () => {
        this.subscribers.delete(subscriber);
        ended.abort();
      };
    });
  }

  /** Resolves when each subscriber has found its place, so that it will see whatever is sent afterwards. */
  async settled(): Promise<void> {
    await Promise.all(this.starting);
  }

  close(): void {
    this.isClosed = true;
    for (const subscriber of this.subscribers) subscriber.complete();
  }
}

class Reading {
  private readonly budget = new FetchBudget();
  private decode!: ReturnType<typeof decoderOf>;
  private partitions = 0;
  private readonly fail = (error: unknown): void => this.subscriber.error(error);

  constructor(
    private readonly topic: Topic,
    private readonly subscriber: Subscriber<CommittedRecord<unknown, unknown>>,
    private readonly signal: AbortSignal,
    private readonly setting: ObserverSetting,
  ) {}

  async start(startAt: StartAt): Promise<void> {
    const { log, prepare } = this.setting;
    try {
      this.decode = decoderOf(await prepareCodecs(prepare, this.topic, this.topic.name, 'read'), true);
      await this.addPartitions(await existingTopic(log, this.topic.name), startAt);
      this.watchPartitions().catch(this.fail);
    } catch (error) {
      this.fail(error);
    }
  }

  private async watchPartitions(): Promise<void> {
    const { log, clock, trouble } = this.setting;
    while (!this.signal.aborted) {
      await sleep(clock, METADATA_MS, this.signal);
      await trouble.persist('Reading metadata', this.signal, async () => {
        for (const info of await log.describeTopics([this.topic.name])) await this.addPartitions(info, 'earliest');
      });
    }
  }

  private async addPartitions({ name: topic, id: topicId, partitions }: TopicInfo, startAt: StartAt): Promise<void> {
    const { budget, signal } = this;
    const { log, trouble } = this.setting;
    if (partitions <= this.partitions) return;
    const sources = Array.from({ length: partitions }, (_, partition) => ({ topic, topicId, partition })).slice(
      this.partitions,
    );
    const offsets = await log.offsets(sources, offsetQueryOf(startAt));
    this.partitions = partitions;
    const onError = async (error: unknown): Promise<boolean> => {
      if (isLogError(error, 'out-of-range')) this.fail(error);
      else await trouble.endure(error, `Observing topic "${topic}"`, signal).catch(this.fail);
      return !signal.aborted;
    };
    sources.forEach((source, index) => {
      let delivered = Promise.resolve();
      const onChunk = (): void => void (delivered = delivered.then(() => this.deliver(reader)).catch(this.fail));
      const reader = new PartitionReader(
        source,
        { offset: offsets[index], leaderEpoch: -1 },
        { log, budget, signal, onChunk, onError },
      );
    });
  }

  private async deliver(reader: PartitionReader): Promise<void> {
    for (let input; !this.signal.aborted && (input = reader.peek());) {
      try {
        this.subscriber.next(committedRecordOf(this.decode, input));
        reader.skip();
      } catch (cause) {
        const { source, offset } = input;
        if (!(cause instanceof NotReady))
          throw new RecordError(
            { topology: this.setting.app, step: 'observe', topic: source.topic, partition: source.partition, offset },
            cause,
          );
        await cause.ready.catch((error: unknown) =>
          this.setting.trouble.endure(error, `Observing topic "${source.topic}"`, this.signal),
        );
      }
    }
  }
}

export function committedRecordOf(
  decode: ReturnType<typeof decoderOf>,
  input: Input,
): CommittedRecord<unknown, unknown> {
  const { key, value, timestamp, headers, partition, offset } = decode(input);
  return { key, value, timestamp, headers, partition, offset };
}
