import { randomUUID } from 'node:crypto';
import { IntegrityError, OutageError } from '../errors';
import type { CommittedOffset } from '../log';
import type { Start } from '../runtime/start-positions';
import type { Task } from '../task/task';
import type { ExternalNode } from '../topology/graph';
import { Delivery } from './delivery';
import type { StoredPosition } from './external';
import { HOW_TO_RESET, type Link, type LinkHost } from './link';
import { encoderFor } from './outbox-record';
import { withMark } from './sink-marks';

/** Takes over a sink's partitions in its database, which then says where the task starts. */
export class SinkLink implements Link {
  readonly overrides = {
    deliveryFor: (task: Task): Delivery => (this.delivery = new Delivery(this.node, this.owner, task, this.host)),
  };
  private owner = '';
  private isOpening = false;
  private delivery: Delivery | undefined;

  constructor(
    private readonly node: ExternalNode,
    private readonly host: LinkHost,
  ) {}

  get isBusy(): boolean {
    return this.isOpening || (this.delivery?.isWriting ?? false);
  }

  async open(starts: readonly Start[]): Promise<CommittedOffset[]> {
    this.isOpening = true;
    try {
      const offsets = await this.claim(starts);
      await this.warnOfStranded();
      return starts.map(({ position }, index) => {
        const offset = offsets[index];
        const leaderEpoch = offset === position.offset ? position.leaderEpoch : -1;
        return withMark({ ...position, offset, leaderEpoch }, { standing: 'behind', sink: this.node.sink.name });
      });
    } finally {
      this.isOpening = false;
    }
  }

  async release(): Promise<void> {
    await this.delivery?.release();
  }

  private async claim(starts: readonly Start[]): Promise<readonly number[]> {
    const { sink } = this.node;
    const { spec, signal } = this.host;
    const wanted = spec.sources.map(({ source }, index) => ({ ...source, offset: starts[index].position.offset }));
    const stored = await sink.positions();
    wanted.forEach((position, index) => this.check(position, starts[index], stored));
    // A new one for each try, so that a claim which arrives late shuts out this task too, and it starts afresh.
    const owner = (this.owner = randomUUID());
    signal.throwIfAborted();
    const offsets = await sink.claim(owner, wanted);

    // Other steps have read on since the sink last read this topic itself, and have passed it the records.
    const to = offsets.map((offset, index) =>
      starts[index].keeper === 'group' ? Math.max(offset, wanted[index].offset) : offset,
    );
    if (to.every((offset, index) => offset === offsets[index])) return offsets;
    const from = wanted.map((position, index) => ({ ...position, offset: offsets[index] }));
    const encode = encoderFor(this.host.runtime);
    if ((await sink.write({ owner, from, to, records: [], letters: [], encode, signal })) === 'written') return to;
    throw new OutageError(`Another instance has taken over sink "${sink.name}".`);
  }

  private check({ topic, topicId, partition }: StoredPosition, { keeper }: Start, stored: StoredPosition[]): void {
    const { system, name } = this.node.sink;
    const sink = `Sink "${name}" of "${this.host.runtime.app}"`;
    const found = stored.find((one) => one.topic === topic && one.partition === partition);
    if (found && found.topicId !== topicId) {
      throw new IntegrityError(
        `${sink} has a position in ${system} for another topic of the name "${topic}". Either that was deleted and ` +
          `created again, or an app on another cluster uses this database. ${HOW_TO_RESET}`,
      );
    }
    if (!found && keeper === 'database') {
      throw new IntegrityError(
        `${sink} has read topic "${topic}", partition ${partition} before, but ${system} has no position for it, so ` +
          `it is not known what is written. Is this the right database? ${HOW_TO_RESET}`,
      );
    }
  }

  private async warnOfStranded(): Promise<void> {
    const { outbox, name } = this.node.sink;
    if (outbox.topics.length > 0 || this.host.spec.partition > 0 || (await outbox.isEmpty())) return;
    this.host.runtime.settings.logger.warn(
      `Sink "${name}" has records in its outbox, but no longer publishes. Run it with its earlier topics to send them.`,
    );
  }
}
