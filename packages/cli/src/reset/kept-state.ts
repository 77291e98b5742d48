import { partitionKey } from '@rxactly/core/group/protocol';
import type { Log, TopicInfo } from '@rxactly/core/log/index';
import { readStartRecords, type StartRecord, startsTopic } from '@rxactly/core/runtime/start-records';
import { type Part, type Plan, storeNames } from '@rxactly/core/topology/plan';
import { topicsReadBy } from '../cluster';
import { UsageError } from '../failure';
import { mapInTurns } from '../in-turns';
import { progressOf, type StoreProgress } from '../store-progress';
import type { Move } from './plan';

/**
 * Refuses a move that would have state count records twice. Where the records that a store has counted are gone, with
 * their topic or the end of its log, it gives the store's progress as it has to be for the app to start.
 */
export async function checkKeptState(
  app: Plan,
  moves: readonly Move[],
  existing: readonly TopicInfo[],
  log: Log,
): Promise<StoreProgress[]> {
  const notes = await startNotesOf(app, existing, log);
  const repairs = new Map<string, StoreProgress>();
  await mapInTurns(moves, async ({ topic, partition, info, from, to, end }) => {
    const part = app.parts.find((one) => topicsReadBy(app, one, [info]).length > 0)!;
    if (!leadsToState(app, part)) return;
    const progress = await progressOf(log, app.name, storeNames(part), partition, existing);
    const countedBy = ({ positions }: StoreProgress): number =>
      positions.find((one) => one.topic === topic)?.offset ?? 0;
    const note = notes.get(partitionKey({ topic, partition }));
    const isRecreated = note && 'topicId' in note && note.topicId !== info.id;
    const least = isRecreated ? 0 : Math.min(end, Math.max(from ?? 0, ...progress.map(countedBy)));
    if (to < least) {
      throw new UsageError(
        `The state of "${app.name}" has counted topic "${topic}", partition ${partition} up to offset ${least}, so going ` +
          `back to ${to} would count records twice. To go back, leave out --keep-state and --topic, which deletes the state.`,
      );
    }
    for (const store of progress.filter((one) => countedBy(one) > to)) {
      const key = partitionKey(store.changelog);
      const positions = (repairs.get(key) ?? store).positions.map((one) =>
        one.topic === topic ? { ...one, offset: to } : one,
      );
      repairs.set(key, { ...store, positions });
    }
  });
  return [...repairs.values()];
}

export async function startNotesOf(
  app: Plan,
  existing: readonly TopicInfo[],
  log: Log,
): Promise<Map<string, StartRecord>> {
  const starts = existing.find(({ name }) => name === startsTopic(app.name));
  return starts ? readStartRecords(log, app.name, starts, 'end') : new Map();
}

function leadsToState({ relays }: Plan, first: Part): boolean {
  const reached = new Set([first]);
  for (const part of reached) for (const { writer, reader } of relays) if (writer === part) reached.add(reader);
  return [...reached].some(({ stores }) => stores.length > 0);
}
