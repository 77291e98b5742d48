import { encodeToBuffer } from '@rxactly/core/codecs/index';
import { RxactlyError } from '@rxactly/core/errors';
import type { Log, OutgoingBatch, Position, TopicSpec } from '@rxactly/core/log/index';
import { batchesOf } from '@rxactly/core/records/raw-record';
import { INTERNAL_CONFIGS, internalNameOf } from '@rxactly/core/runtime/internal-topics';
import { TRANSACTION_TIMEOUT_MS } from '@rxactly/core/runtime/platform';
import { startsTopic } from '@rxactly/core/runtime/start-records';
import { PROGRESS_KEY } from '@rxactly/core/state/progress';
import { stateCodec } from '@rxactly/core/state/state-codec';
import { isRelay, type OperatedCluster } from '../cluster';
import { resetDatabases, settleOutboxes } from './databases';
import { startNotesOf } from './kept-state';
import type { ResetPlan } from './plan';

/**
 * Topics go first, and then the offsets, in one transaction with the notes in APP.starts. Until then those notes name
 * the old topics, so an app whose reset was cut short refuses to start, and the reset can be run again.
 * Databases go last: until it forgets them, a sink keeps to its own positions.
 */
export function applyReset(plan: ResetPlan, cluster: OperatedCluster, tell: (step: string) => void): Promise<void> {
  const { app, moves, wipes, databases } = plan;
  const { log } = cluster;
  return cluster.holdingGroup(app.name, async (held) => {
    // This also waits for the last transaction of an instance that crashed.
    const offsets = await log.group(app.name).committedOffsets(moves);
    if (moves.some(({ groupOffset }, index) => groupOffset !== offsets[index]?.offset))
      throw new RxactlyError(`The offsets of "${app.name}" have moved since the plan was made. Nothing was changed.`);
    const producer = await log.producer(`${app.name}.reset`, TRANSACTION_TIMEOUT_MS);
    const specs = await specsOf(plan, cluster);
    const batches = [...(await forgottenNotes(plan, log)), ...repairsOf(plan)];

    const outboxes = await settleOutboxes(app.name, databases, cluster);
    for (const { topic } of wipes) {
      tell(`Emptying "${topic}"`);
      await held.confirm();
      await cluster.deleteTopic(topic);
      const spec = specs.find(({ name }) => name === topic);
      if (spec) await log.createTopic(spec);
    }

    tell('Setting the offsets');
    const positions: Position[] = [
      ...moves.map(({ topic, partition, to }) => ({ topic, partition, offset: to })),
      ...outboxes,
      // The broker drops a deleted topic's offsets, but in its own time.
      ...specs
        .filter(({ name }) => isRelay(app, name))
        .flatMap(({ name, partitions }) =>
          Array.from({ length: partitions }, (_, partition) => ({ topic: name, partition, offset: 0 })),
        ),
    ];
    if (batches.length > 0) await producer.produce(batches);
    // With no metadata, the app takes them as set on purpose, and notes them anew.
    const committed = positions.map((position) => ({ ...position, leaderEpoch: -1, metadata: '' }));
    if (committed.length > 0) await producer.sendOffsets(app.name, held.membership, committed);
    await producer.end('commit');
    await log.group(app.name).committedOffsets(positions);
    await resetDatabases(databases);
  });
}

/** Each topic comes back with its replicas and settings, since the app may not be allowed to create it. */
async function specsOf({ wipes }: ResetPlan, { inspect }: OperatedCluster): Promise<TopicSpec[]> {
  const facts = await inspect.topics(wipes.map(({ topic }) => topic));
  const specs = wipes.map(async ({ topic: name, wanted }, index): Promise<TopicSpec[]> => {
    const { allowed, partitions: old } = facts[index];
    if (allowed && !allowed.includes('Delete'))
      throw new RxactlyError(`This user lacks the permission Delete on topic "${name}". Nothing was changed.`);
    if (!wanted) return [];
    if (!(await inspect.mayCreate(name)))
      throw new RxactlyError(`This user lacks the permission Create on topic "${name}". Nothing was changed.`);
    // Only the size of segments is a matter of taste. The app refuses any other value of the rest.
    const { 'segment.bytes': _, ...vital }: Record<string, string> = INTERNAL_CONFIGS[wanted.kind];
    const config = { ...(await inspect.ownSettings(name)), ...vital };
    return [{ name, partitions: wanted.partitions, replicas: old[0].replicas.length, config }];
  });
  return (await Promise.all(specs)).flat();
}

/** Of the changelogs, and of the partitions of repartition topics, whose keys end in a slash and a number. */
async function forgottenNotes({ app, keepsState, existing }: ResetPlan, log: Log): Promise<OutgoingBatch[]> {
  if (keepsState) return [];
  const keys = [...(await startNotesOf(app, existing, log)).keys()];
  const tombstones = keys
    .filter((key) => internalNameOf(app.name, key.split('/')[0]) !== undefined)
    .map((key) => ({ key: Buffer.from(key), value: null, timestamp: Date.now() }));
  return batchesOf({ topic: startsTopic(app.name), partition: 0 }, tombstones);
}

function repairsOf({ repairs }: ResetPlan): OutgoingBatch[] {
  return repairs.flatMap(({ changelog, positions, oldest }) =>
    batchesOf(changelog, [
      { key: PROGRESS_KEY, value: encodeToBuffer(stateCodec(), { positions, oldest }), timestamp: Date.now() },
    ]),
  );
}
