import { partitionKey } from '@rxactly/core/group/protocol';
import type { Log, OffsetQuery, TopicInfo, TopicPartition } from '@rxactly/core/log/index';
import { internalNameOf, type Wanted, wantedTopics } from '@rxactly/core/runtime/internal-topics';
import type { SourceNode } from '@rxactly/core/topology/graph';
import type { Plan } from '@rxactly/core/topology/plan';
import { listed } from '../app-file';
import { inputCountOf, inputsOn, isRelay, type OperatedCluster } from '../cluster';
import { UsageError } from '../failure';
import { type Range, rangesOf } from '../records/read-topic';
import type { StoreProgress } from '../store-progress';
import { placeOf } from '../times';
import { type DatabasePlan, planDatabases } from './databases';
import { checkKeptState } from './kept-state';

export interface ResetRequest {
  readonly to: OffsetQuery | { readonly offset: number };
  readonly keepsState: boolean;
  /** Only these are moved, if any are given. */
  readonly only: readonly { readonly topic: string; readonly partition?: number }[];
}

export interface Move extends Range {
  /** Where the app stands, by a sink's database or else by the group. Null if neither knows. */
  readonly from: number | null;
  readonly groupOffset: number | undefined;
  readonly to: number;
}

export interface Wipe {
  readonly topic: string;
  /** How it is created again. A topic of a step that is gone stays deleted. */
  readonly wanted: Wanted | undefined;
}

export interface ResetPlan {
  readonly app: Plan;
  readonly keepsState: boolean;
  readonly moves: readonly Move[];
  readonly wipes: readonly Wipe[];
  /** Kept state whose positions lie in records that no longer exist, with the positions that it gets. */
  readonly repairs: readonly StoreProgress[];
  readonly databases: DatabasePlan;
  readonly existing: readonly TopicInfo[];
}

export interface RequestFlags {
  readonly to: string;
  readonly keepState?: boolean;
  readonly topic?: readonly string[];
}

export function requestOf({ to, keepState, topic = [] }: RequestFlags): ResetRequest {
  const only = topic.map((text) => {
    const [, name, partition] = /^(.*?)(?::(\d+))?$/s.exec(text)!;
    return { topic: name, partition: partition === undefined ? undefined : Number(partition) };
  });
  const offset = /^offset:(\d+)$/.exec(to)?.[1];
  if (offset !== undefined && (only.length !== 1 || only[0].partition === undefined))
    throw new UsageError('An offset belongs to one partition. Name it, as in --topic payments:3.');
  return {
    to: offset === undefined ? placeOf(to, '--to') : { offset: Number(offset) },
    keepsState: keepState === true || only.length > 0,
    only,
  };
}

export async function planReset(app: Plan, request: ResetRequest, cluster: OperatedCluster): Promise<ResetPlan> {
  const { log, inspect } = cluster;
  const { keepsState } = request;
  const [inputs, existing] = await Promise.all([inputsOn(log, app), log.describeTopics()]);
  const all = await rangesOf(log, inputs);
  const ranges = chosen(app, all, request);
  const databases = await planDatabases(app, ranges, keepsState, existing);
  const targets = await targetsOf(app, ranges, request, log);
  const storedFor = (range: Range): number | undefined => databases.stored.get(partitionKey(range))?.offset;
  // A sink forgets all its positions at once, so those that are to stay go into the group too.
  const pinned = keepsState ? all.filter((range) => !ranges.includes(range) && storedFor(range) !== undefined) : [];
  const offsets = await inspect.offsets(app.name, [...ranges, ...pinned]);
  const moves = [...ranges, ...pinned].map((range, index) => ({
    ...range,
    groupOffset: offsets[index],
    from: storedFor(range) ?? offsets[index] ?? null,
    to: targets.at(index) ?? storedFor(range)!,
  }));
  const common = { app, keepsState, moves, databases, existing };
  if (keepsState) return { ...common, wipes: [], repairs: await checkKeptState(app, moves, existing, log) };
  return { ...common, wipes: wipesOf(app, existing), repairs: [] };
}

async function targetsOf(
  app: Plan,
  ranges: readonly Range[],
  { to, keepsState }: ResetRequest,
  log: Log,
): Promise<number[]> {
  if (typeof to === 'object' && 'offset' in to) return [checkOffset(to.offset, ranges[0])];
  const offsets = await log.offsets(ranges, to);
  return ranges.map(({ topic, start }, index) => {
    // A table whose rows are deleted needs all of its topic again.
    if (keepsState || !isTable(app, topic)) return offsets[index];
    if (to === 'earliest' || sourcesOf(app, topic).every(({ isWhole }) => isWhole)) return start;
    throw new UsageError(
      `Topic "${topic}" is both a table and a stream, with one offset, so it can only go to the start.`,
    );
  });
}

function sourcesOf({ parts }: Plan, topic: string): SourceNode[] {
  return parts.flatMap(({ sources }) => sources.filter(({ topics }) => topics === topic));
}

function isTable(app: Plan, topic: string): boolean {
  return sourcesOf(app, topic).some(({ isWhole }) => isWhole);
}

/** Repartition topics, and tables that are kept, move only by name: what waits in them must not be skipped unasked. */
function chosen(app: Plan, ranges: readonly Range[], { only, keepsState }: ResetRequest): Range[] {
  if (only.length === 0)
    return ranges.filter(({ topic }) => !isRelay(app, topic) && !(keepsState && isTable(app, topic)));
  const matches = (
    range: TopicPartition,
    { topic, partition = range.partition }: ResetRequest['only'][number],
  ): boolean => range.topic === topic && range.partition === partition;
  const stray = only.find((one) => !ranges.some((range) => matches(range, one)));
  if (!stray) return ranges.filter((range) => only.some((one) => matches(range, one)));
  const names = [...new Set(ranges.map(({ topic }) => topic))];
  throw new UsageError(
    names.includes(stray.topic)
      ? `Topic "${stray.topic}" has no partition ${stray.partition}.`
      : `"${app.name}" does not read topic "${stray.topic}". It reads ${listed(names)}.`,
  );
}

function checkOffset(offset: number, { topic, partition, start, end }: Range): number {
  if (offset >= start && offset <= end) return offset;
  throw new UsageError(`The offset must be from ${start} to ${end} in topic "${topic}", partition ${partition}.`);
}

function wipesOf(app: Plan, existing: readonly TopicInfo[]): Wipe[] {
  const wanted = wantedTopics(app, inputCountOf(app, existing), new Map(existing.map((info) => [info.name, info])));
  return existing
    .filter(({ name }) => internalNameOf(app.name, name) !== undefined)
    .map(({ name }) => ({ topic: name, wanted: wanted.find((topic) => topic.name === name) }));
}
