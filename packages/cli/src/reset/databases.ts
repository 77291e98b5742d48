import { RxactlyError } from '@rxactly/core/errors';
import type { External, Outbox, StoredPosition } from '@rxactly/core/external/external';
import { partitionKey } from '@rxactly/core/group/protocol';
import type { Position, TopicInfo } from '@rxactly/core/log/index';
import type { Plan } from '@rxactly/core/topology/plan';
import { type OperatedCluster, topicsReadBy } from '../cluster';
import type { Range } from '../records/read-topic';

/** A sink's database rules over the group's offsets. Once it has forgotten its positions, the sink starts from those. */
export interface DatabasePlan {
  readonly externals: readonly External[];
  /** By partition, where the sinks stand in the topics as they are now. */
  readonly stored: ReadonlyMap<string, StoredPosition>;
  readonly outboxes: readonly { readonly outbox: Outbox; readonly relay: TopicInfo | undefined }[];
}

export function hasDatabases({ parts }: Plan): boolean {
  return parts.some(({ sink, outbox }) => sink ?? outbox);
}

/** With state kept, only the sinks that read the moved partitions are touched. */
export async function planDatabases(
  app: Plan,
  moved: readonly Range[],
  keepsState: boolean,
  existing: readonly TopicInfo[],
): Promise<DatabasePlan> {
  const movedTopics = moved.map(({ info }) => info);
  const parts = app.parts.filter((part) => !keepsState || topicsReadBy(app, part, movedTopics).length > 0);
  const sinks = parts.flatMap(({ sink }) => sink?.sink ?? []);
  const outboxes = parts.flatMap(({ outbox, sources }) =>
    outbox ? { outbox, relay: existing.find(({ name }) => name === sources[0].topics) } : [],
  );
  // So that a database which is down is noticed before anything is changed.
  await Promise.all(outboxes.map(({ outbox }) => outbox.isEmpty()));
  const positions = (await Promise.all(sinks.map((sink) => sink.positions()))).flat();
  const current = positions.filter(({ topic, topicId }) =>
    existing.some(({ name, id }) => name === topic && id === topicId),
  );
  return {
    externals: [...sinks, ...outboxes.map(({ outbox }) => outbox)],
    stored: new Map(current.map((position) => [partitionKey(position), position])),
    outboxes,
  };
}

/**
 * After a reset, a relay begins at its outbox's first row. So the rows that are published, and that a crash has left
 * there, are removed first. It gives the offsets that tell the relays to begin there.
 */
export async function settleOutboxes(
  app: string,
  { outboxes }: DatabasePlan,
  { log }: OperatedCluster,
): Promise<Position[]> {
  const positions: Position[] = [];
  for (const { outbox, relay } of outboxes) {
    if (!relay) continue;
    const place = { topic: relay.name, partition: 0 };
    const [published] = await log.group(app).committedOffsets([place]);
    const state = await outbox.open({ topic: relay.name, topicId: relay.id });
    const isTrusted = published && published.metadata !== '' && state.relay.topicId === relay.id;
    if (isTrusted && published.offset > state.start && published.offset <= state.end)
      await outbox.remove(published.offset);
    positions.push({ ...place, offset: 0 });
  }
  return positions;
}

export async function resetDatabases({ externals }: DatabasePlan): Promise<void> {
  for (const external of externals) {
    await external.reset().catch((cause: Error) => {
      throw new RxactlyError(
        `Kafka is reset, but "${external.name}" in ${external.system} is not: ${cause.message} Run the same reset again.`,
      );
    });
  }
}
