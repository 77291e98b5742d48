import type { Activity, InputStatus, Status } from '@rxactly/core/app/status';
import type { AppState } from '@rxactly/core/runtime/instance';
import { sum } from './processes';

export type Labels = Readonly<Record<string, string | number>>;
export type Sample = readonly [value: number, labels?: Labels, suffix?: string];

export interface MetricDefinition {
  /** Without the prefix. */
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  readonly samples: (status: Status) => readonly Sample[];
}

const definer =
  (type: MetricDefinition['type']) =>
  (name: string, help: string, samples: MetricDefinition['samples']): MetricDefinition => ({
    name,
    type,
    help,
    samples,
  });
export const [counter, gauge, histogram] = [definer('counter'), definer('gauge'), definer('histogram')];

const STATES: readonly AppState[] = ['starting', 'restoring', 'running', 'recovering', 'stopping', 'stopped', 'failed'];
const ACTIVITIES: readonly Activity[] = ['starting', 'restoring', 'working', 'idle', 'blocked', 'paused', 'releasing'];

/** The counters of rxactly's own steps. Any other is a series of `step_events_total`. */
const STEP_COUNTERS: Readonly<Record<string, string>> = {
  duplicates_dropped: 'Records that dedupe dropped.',
  stale_dropped: 'Updates that dropStale dropped.',
  late_records: 'Records that came too late for their step.',
  dead_letters: 'Failed records that were set aside.',
  retries: 'Failures after which a record was to be tried again later.',
};

const byTopic = (counts: Status['read']): Sample[] =>
  Object.entries(counts).map(([topic, value]) => [value, { topic }]);

const perInput =
  (read: (input: InputStatus) => number) =>
  ({ tasks }: Status): Sample[] =>
    tasks.flatMap(({ inputs, partition }) =>
      inputs.map((input): Sample => [read(input), { topic: input.topic, partition }]),
    );

/** Each is read from every process of every app. */
export const PROCESS_METRICS: readonly MetricDefinition[] = [
  gauge('state', '1 for the state that the process is in.', ({ state }) =>
    STATES.map((one) => [Number(one === state), { state: one }]),
  ),
  gauge('tasks', 'Tasks by what they are doing.', ({ tasks }) =>
    ACTIVITIES.map((activity) => [tasks.filter((task) => task.activity === activity).length, { activity }]),
  ),
  gauge('stalled_seconds', 'The longest that a task has had work without committing any.', ({ stalledMs }) => [
    [stalledMs / 1000],
  ]),

  counter('records_read_total', 'Records taken up, also again after a recovery.', ({ read }) => byTopic(read)),
  counter('records_written_total', 'Records committed.', ({ written }) => byTopic(written)),
  gauge(
    'lag_records',
    'Committed offsets that are not finished.',
    perInput(({ lag }) => lag),
  ),
  gauge(
    'lag_seconds',
    'The age of the oldest record that is not finished.',
    perInput(({ lagMs }) => lagMs / 1000),
  ),
  gauge(
    'blocked_seconds',
    "For how long another producer's open transaction has held the partition up.",
    perInput(({ blockedMs }) => blockedMs / 1000),
  ),
  gauge(
    'blocked_records',
    'Offsets that cannot be read until that transaction ends.',
    perInput(({ blockedOffsets }) => blockedOffsets),
  ),

  histogram('commit_seconds', 'How long transactions took to commit.', ({ commits, commitTimes }) => [
    ...commitTimes.buckets.map(({ ms, count }): Sample => [count, { le: ms / 1000 }, '_bucket']),
    [commits, { le: '+Inf' }, '_bucket'],
    [commitTimes.totalMs / 1000, {}, '_sum'],
    [commits, {}, '_count'],
  ]),
  counter('recoveries_total', 'Returns to the last commit.', ({ recoveries }) => [[recoveries]]),
  counter('rebalances_total', 'Rebalances that the process took part in.', ({ rebalances }) => [[rebalances]]),
  gauge('group_members', 'Processes in the consumer group.', ({ group }) => [[group.members.length]]),

  gauge(
    'restore_remaining_records',
    'Changelog offsets that restoring tasks have yet to read.',
    ({ stores, tasks }) => {
      // Every task reports a global table, which is read once.
      const reports = tasks.flatMap(({ restoring }) => restoring);
      const all = [...new Map(reports.map((one) => [`${one.store}/${one.partition}`, one])).values()];
      return [...new Set([...stores, ...all].map(({ store }) => store))].map((store) => [
        sum(all.map((one) => (one.store === store ? one.endOffset - one.offset : 0))),
        { store },
      ]);
    },
  ),
  gauge('store_disk_bytes', "The size of a store's local copies on the disk.", ({ stores }) =>
    stores.map(({ store, diskBytes }) => [diskBytes, { store }]),
  ),
  gauge('store_memory_bytes', 'The memory that holds cached entries of a store.', ({ stores }) =>
    stores.map(({ store, memoryBytes }) => [memoryBytes, { store }]),
  ),

  ...Object.entries(STEP_COUNTERS).map(([name, help]) =>
    counter(`${name}_total`, help, ({ counters }) =>
      counters.filter((one) => one.name === name).map(({ step, value }) => [value, { step }]),
    ),
  ),
  counter('step_events_total', 'What other steps count.', ({ counters }) =>
    counters
      .filter(({ name }) => !Object.hasOwn(STEP_COUNTERS, name))
      .map(({ step, name, value }) => [value, { step, event: name }]),
  ),
  gauge('records_to_retry', 'Records that wait for a retry, or behind one.', ({ tasks }) => [
    [sum(tasks.map(({ recordsToRetry }) => recordsToRetry))],
  ]),

  counter('process_cpu_seconds_total', 'Processor time of the whole process.', ({ process }) => [
    [process.cpuMs / 1000],
  ]),
  gauge('process_memory_bytes', 'Resident memory of the whole process.', ({ process }) => [[process.memoryBytes]]),
];
