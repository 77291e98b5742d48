import { IntegrityError } from '../errors';
import type { Log, TopicInfo } from '../log';
import { changelogTopic, type Plan, storeNames } from '../topology/plan';
import { holdsRecords } from './internal-topics';
import { readStartRecords, type StartRecord, startsTopic } from './start-records';

/** A store whose changelog was deleted would look new, and count on from nothing. So each changelog is noted too. */
export class ChangelogNotes {
  /** Topic ids by name. */
  private readonly unnoted = new Map<string, string>();
  private records = new Map<string, StartRecord>();

  constructor(
    private readonly plan: Plan,
    private readonly log: Log,
  ) {}

  get isComplete(): boolean {
    return this.unnoted.size === 0;
  }

  /** To be called before any missing changelog is created. */
  async refuseLost(existing: ReadonlyMap<string, TopicInfo>): Promise<void> {
    const { plan, log } = this;
    const stores = plan.parts.flatMap(storeNames);
    const starts = existing.get(startsTopic(plan.name));
    if (stores.length === 0 || !starts) return;
    // Not to the end: a transaction that our last run left open is settled only later.
    this.records = await readStartRecords(log, plan.name, starts, 'stable');
    for (const store of stores) {
      const name = changelogTopic(plan.name, store);
      const noted = notedId(this.records, name);
      if (noted === undefined) continue;
      // Another instance may have made it since the listing.
      const info = existing.get(name) ?? (await log.describeTopics([name]))[0];
      // One with another id and with records was copied or restored on purpose.
      if (info && (info.id === noted || (await holdsRecords(log, info)))) continue;
      throw new IntegrityError(
        `Topic "${name}" has been deleted, and with it the state of "${store}". Restore the topic, give the step a ` +
          'new name to go on with empty state, or rebuild all state with `rxactly reset --to start`.',
      );
    }
  }

  /** Takes the internal topics as they are now. */
  expect(topics: ReadonlyMap<string, TopicInfo>): void {
    for (const store of this.plan.parts.flatMap(storeNames)) {
      const { name, id } = topics.get(changelogTopic(this.plan.name, store))!;
      this.unnoted.set(name, id);
    }
    this.missingFrom(this.records);
    this.records = new Map();
  }

  /** The notes that are still to be committed. */
  missingFrom(records: ReadonlyMap<string, StartRecord>): [string, StartRecord][] {
    for (const [name, id] of this.unnoted) if (notedId(records, name) === id) this.unnoted.delete(name);
    return [...this.unnoted].map(([name, changelogId]) => [name, { version: 1, changelogId }]);
  }
}

function notedId(records: ReadonlyMap<string, StartRecord>, name: string): string | undefined {
  const record = records.get(name);
  return record && 'changelogId' in record ? record.changelogId : undefined;
}
