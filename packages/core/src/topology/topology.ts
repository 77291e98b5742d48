import { ConfigError } from '../errors';
import type { Outbox } from '../external/external';
import { publish } from '../external/publish';
import { checkFunction, checkName, checkOptionNames } from '../options';
import { checkPolicy, type ErrorPolicy } from '../policies/error-policy';
import { globalTableMaker, type MakeGlobalTable } from '../tables/global-rows';
import { type MakeTable, tableMaker } from '../tables/read-table';
import { addNode, type Graph } from './graph';
import { type Plan, planOf } from './plan';
import { type Flow, mergeFlows, type Stream, streamOf } from './stream';
import { checkCodecs, checkTopic, type Codecs, type Topic } from './topic';

export interface From {
  /** Reads one topic, or several as one stream. */
  <K, V>(topics: Topic<K, V> | readonly Topic<K, V>[]): Stream<K, V>;
  /** Reads every topic whose name matches, now or later, except those that the topology writes. */
  <K, V>(pattern: RegExp, codecs: Codecs<K, V>): Stream<K, V>;
}

export interface Builder<Deps = undefined> {
  readonly from: From;
  readonly table: MakeTable;
  /** Loads a whole topic into every instance, for look-ups by any key. */
  readonly globalTable: MakeGlobalTable;
  /** Publishes the records of an outbox, each once. One topology does that for each outbox. */
  readonly publish: (outbox: Outbox) => void;
  /** What `run` was given as `deps`. Use it inside handlers only: a topology is also built without it. */
  readonly deps: Deps;
}

export interface TopologyOptions {
  /** What to do with a record that fails. By default the app stops. */
  readonly onError?: ErrorPolicy;
}

export interface Topology<Deps = undefined> {
  /** Also the consumer group, and the prefix of internal topics. */
  readonly name: string;
  /** Without `deps`, the plan can be inspected but its handlers cannot use them. */
  plan(deps?: Deps): Plan;
}

/**
 * Describes a stream processor. `build` only wires steps together, and may be called more than once.
 *
 * @example
 * const fees = topology('fees', ({ from }) => {
 *   from(payments).pipe(map((p) => p.cents * 0.03), to(charges));
 * });
 */
export function topology<Deps = undefined>(
  name: string,
  build: (builder: Builder<Deps>) => unknown,
  options: TopologyOptions = {},
): Topology<Deps> {
  const owner = `topology("${checkName("A topology's name", name)}")`;
  checkFunction(owner, build);
  checkOptionNames(owner, options, ['onError']);
  if (options.onError !== undefined) checkPolicy(owner, options.onError);

  const plan = (deps: Deps = missingDeps(owner)): Plan => {
    const graph: Graph = { name, nodes: [], onError: options.onError };
    const result = build({
      from: (topics: Topic | readonly Topic[] | RegExp, codecs?: Codecs<unknown, unknown>) =>
        streamOf(read(graph, topics, codecs)),
      table: tableMaker(graph),
      globalTable: globalTableMaker(),
      publish: (outbox) => publish(graph, outbox),
      deps,
    });
    if (result instanceof Promise) throw new ConfigError(`${owner} must be built synchronously.`);
    Object.freeze(graph.nodes);
    return planOf(graph);
  };
  plan(); // so that a mistake shows where it was made
  return { name, plan };
}

function read(graph: Graph, what: Topic | readonly Topic[] | RegExp, codecs?: Codecs<unknown, unknown>): Flow {
  const source = (topics: string | RegExp, using: Codecs<unknown, unknown>): Flow => {
    const node = addNode(graph, { type: 'source', label: `from ${topics}`, inputs: [], topics, codecs: using });
    return { graph, outlets: [{ node }], keyCodecs: [using.key], rekeyings: [] };
  };
  if (what instanceof RegExp) {
    checkCodecs(`from(${what}, codecs)`, codecs);
    // With these flags, test() would depend on the previous call.
    return source(new RegExp(what.source, what.flags.replace(/[gy]/g, '')), codecs!);
  }
  const topics = [...new Set([what].flat())];
  for (const topic of topics) checkTopic('from()', topic);
  return mergeFlows(topics.map((topic) => source(topic.name, topic)));
}

function missingDeps<Deps>(owner: string): Deps {
  const get = (_: object, property: string | symbol): never => {
    throw new ConfigError(
      `${owner} used deps.${String(property)} where there are no deps. ` +
        'Read them inside handlers, not while building, and pass them as run(topology, { deps }).',
    );
  };
  return new Proxy({}, { get }) as Deps;
}
