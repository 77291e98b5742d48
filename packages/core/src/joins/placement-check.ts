import { ConfigError } from '../errors';
import { partitionOfKey } from '../output/destination';
import type { Input, SourcePartition } from '../records/stream-record';
import type { TaskHost, TaskSpec } from '../task/task-host';
import type { GraphNode } from '../topology/graph';
import type { Part } from '../topology/plan';
import { declaredPartitioner, placesOf } from '../topology/repartition';

/** With this many keys in their places and none elsewhere, chance is ruled out. */
const ENOUGH_KEYS = 32;
/** A few strays may have been sent to a partition by hand. */
const ENOUGH_STRAYS = 8;
const MOST_LOOKS = 1000;

interface Sample {
  readonly topic: string;
  readonly nodes: readonly GraphNode[];
  readonly isInPlace: (input: Input) => boolean;
  readonly keys: Set<string>;
  /** What comes before a key without being part of it, such as a schema id. It counts in the key's placing all the same. */
  readonly frameOf: (input: Input) => string | undefined;
  readonly frames: Set<string>;
  /** The app places the keys itself. */
  readonly isOwn: boolean;
  looks: number;
  strays: number;
}

const nothingSeen = (): Pick<Sample, 'keys' | 'frames' | 'looks' | 'strays'> => ({
  keys: new Set(),
  frames: new Set(),
  looks: 0,
  strays: 0,
});
const samplesOfParts = new WeakMap<Part, Map<string, Sample>>();

/**
 * Nothing in Kafka says how a topic's producer places keys, and a join of topics that are placed differently would just
 * find no partners. So the first keys that a process reads of each are compared with the declared partitioner.
 */
export class PlacementCheck {
  private readonly samples = new Map<SourcePartition, Sample>();
  /** For each join, the sources that feed it. */
  private readonly joins: GraphNode[][];

  constructor({ part, sources }: TaskSpec, { topicMap }: TaskHost) {
    this.joins = part.nodes.flatMap((node) => (node.inputs.length > 1 ? [placesOf([node])] : []));
    const shared = samplesOfParts.get(part) ?? new Map<string, Sample>();
    samplesOfParts.set(part, shared);
    for (const { source, readBy } of sources) {
      const { topic } = source;
      const info = topicMap.topics.get(topic)!;
      const relay = topicMap.plan.relays.find((one) => one.topic.name === topic);
      if (relay?.keepsPartition) continue;
      const partitioner = declaredPartitioner(readBy[0].node);
      const isInPlace = ({ bytes, keyStart, keyLength, source: { partition } }: Input): boolean =>
        partitionOfKey(info, bytes, keyStart, keyStart + keyLength, partitioner) === partition;
      const { framingBytes, staleHeaders = [] } = readBy[0].codecs.key;
      const frameOf = (input: Input): string | undefined =>
        framingBytes && info.partitions > 1 && !staleHeaders.some((name) => input.readHeaders().bytes(name))
          ? input.bytes.toString('hex', input.keyStart, input.keyStart + framingBytes)
          : undefined;
      const nodes = readBy.map(({ node }) => node);
      if (!shared.has(topic)) shared.set(topic, { topic, nodes, isInPlace, frameOf, isOwn: !!relay, ...nothingSeen() });
      this.samples.set(source, shared.get(topic)!);
    }
  }

  /** Throws once it is clear that two joined topics are placed differently. */
  look(input: Input): void {
    const sample = this.samples.get(input.source);
    if (!sample || sample.looks === MOST_LOOKS || input.keyLength < 0) return;
    sample.looks++;
    const key = input.bytes.toString('latin1', input.keyStart, input.keyStart + input.keyLength);
    if (sample.keys.has(key)) return;
    sample.keys.add(key);
    if (!sample.isInPlace(input)) sample.strays++;
    const frame = sample.frameOf(input);
    if (frame !== undefined) sample.frames.add(frame);
    if (sample.keys.size === ENOUGH_KEYS) sample.looks = MOST_LOOKS;
    for (const join of this.joins) this.compare(join);
  }

  private compare(join: readonly GraphNode[]): void {
    const samples = [...this.samples.values()].filter(({ nodes }) => nodes.some((node) => join.includes(node)));
    const [first, ...others] = samples.filter(({ keys, frames }) => keys.size >= ENOUGH_STRAYS && frames.size > 0);
    const apart = others.find(({ frames }) => ![...frames].some((frame) => first.frames.has(frame)));
    if (apart) {
      throw new ConfigError(
        `Topics "${first.topic}" and "${apart.topic}" are joined, but their keys were written with different schema ids, ` +
          'so equal keys lie in different partitions. Put keyBy((_, { key }) => key, { name, key: codec }) before each.',
      );
    }
    const astray = samples.find(({ strays }) => strays >= ENOUGH_STRAYS);
    const placed = samples.find(({ isOwn, keys, strays }) => isOwn || (keys.size === ENOUGH_KEYS && strays === 0));
    if (!astray || !placed) return;
    throw new ConfigError(
      `Topic "${astray.topic}" is joined with "${placed.topic}", but ${astray.strays} of ${astray.keys.size} of its keys ` +
        'lie in other partitions than they would there, so partners would not meet. Its producer places keys in ' +
        "another way, or it has had partitions added. Repartition it, with keyBy or a table's { repartition: true }.",
    );
  }
}
