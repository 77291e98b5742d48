import { nullable } from '../codecs/nullable';
import { ConfigError } from '../errors';
import { copiesOf } from '../operators/seed';
import { type StateOptions, stateOptionsOf } from '../operators/state-options';
import { synchronous } from '../operators/synchronous';
import type { Partitioner } from '../records/partitioners';
import type { KeyedRecord } from '../records/stream-record';
import { addNode, type Graph } from '../topology/graph';
import { repartition } from '../topology/repartition';
import { type Flow, flowBehind, type Stream } from '../topology/stream';
import { checkTopic, type Topic } from '../topology/topic';
import { keepRows } from './keep-rows';
import { type Table, tableOf } from './table';

export interface TableOptions<V> extends StateOptions<V> {
  /**
   * Sends the rows through an internal topic, for a join with a topic that is partitioned in another way. Give that
   * topic's partitioner, if it has one.
   */
  readonly repartition?: boolean | Partitioner;
}

export interface AggregateOptions<K, V, S> extends TableOptions<NoInfer<S>> {
  readonly seed: S;
  /** As for `scan`. It may give `null`, which deletes the row. */
  readonly reduce: (accumulator: S, value: V, record: KeyedRecord<K, V>) => NoInfer<S> | null;
}

export interface MakeTable {
  /** A table of what `reduce` makes of each key's values. */
  <K, V, S>(stream: Stream<K, V>, options: AggregateOptions<K, V, S>): Table<K, NonNullable<S>>;
  /** A table of each key's last value. A tombstone deletes the row. A topic is always read from its beginning. */
  <K, V>(source: Topic<K, V> | Stream<K, V>, options: TableOptions<NoInfer<NonNullable<V>>>): Table<K, NonNullable<V>>;
}

type AnyOptions = TableOptions<unknown> & Partial<AggregateOptions<unknown, unknown, unknown>>;

export function tableMaker(graph: Graph): MakeTable {
  return ((source: Topic | Stream<unknown, unknown>, options: AnyOptions) => {
    const state = stateOptionsOf('table', options, 'repartition', 'seed', 'reduce');
    const { name, seed, reduce, repartition: placing = false } = options;
    if (typeof placing !== 'boolean' && typeof placing !== 'function')
      throw new ConfigError(`The repartition of table "${name}" must be true, false or a partitioner.`);
    let flow = 'pipe' in Object(source) ? flowBehind(source) : readWhole(graph, source as Topic);
    if (placing) flow = repartition(flow, name, flow.keyCodecs[0], placing === true ? {} : { partitioner: placing });
    if (seed === undefined && reduce === undefined) return tableOf(keepRows(flow, state));

    const check = synchronous('table', reduce);
    if (seed === undefined) throw new ConfigError(`Table "${name}" has a reduce function, so it needs a seed.`);
    const freshSeed = copiesOf(seed, `table "${name}"`, state.codec);
    return tableOf(keepRows(flow, state, (row, record) => check(reduce!(row ?? freshSeed(), record.value, record))));
  }) as MakeTable;
}

function readWhole(graph: Graph, topic: Topic): Flow {
  checkTopic('table()', topic);
  const { name, key, value } = topic;
  const codecs = { ...topic, value: value.isNullable ? value : nullable(value) };
  const node = addNode(graph, {
    type: 'source',
    label: `from ${name}`,
    inputs: [],
    topics: name,
    codecs,
    isWhole: true,
  });
  return { graph, outlets: [{ node }], keyCodecs: [key], rekeyings: [] };
}
