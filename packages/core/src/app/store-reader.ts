import { ConfigError, RxactlyError } from '../errors';
import { checkOptionNames } from '../options';
import { partitionOfKey } from '../output/destination';
import { RecordKey } from '../records/record-key';
import type { Instance } from '../runtime/instance';
import type { KeyPart, Store } from '../state/store';
import type { PlannedStore } from '../state/task-state';
import type { SourceUse } from '../task/task-host';
import type { Part } from '../topology/plan';
import type { TopicOptions } from '../topology/topic';

export interface Owner {
  readonly partition: number;
  /** Whether this instance can answer for the key now. */
  readonly isLocal: boolean;
  /** The owner's `instance` and `address` options. Both are missing while the key is changing hands. */
  readonly instance?: string;
  readonly address?: string;
}

export interface KeyRange<K> {
  /** Included. */
  readonly from?: K;
  /** Excluded. */
  readonly to?: K;
  readonly reverse?: boolean;
  readonly limit?: number;
}

export interface StateEntry<K, V> {
  readonly key: K;
  /** For a store with several entries per key, what tells them apart. */
  readonly subkey: readonly KeyPart[];
  readonly value: V;
}

/** The committed state of one named step. */
export interface StoreReader<K, V> {
  /** Throws a `NotOwnerError` unless this instance has the key. */
  get(key: K, ...subkey: KeyPart[]): V | undefined;
  /** The entries that this instance has, in the order of their keys' bytes. Throws while any of them is restoring. */
  range(range?: KeyRange<K>): StateEntry<K, V>[];
  ownerOf(key: K): Owner;
}

/** The state that was asked for is on another instance, or is not restored yet. */
export class NotOwnerError extends RxactlyError {
  override name = 'NotOwnerError';

  constructor(
    store: string,
    readonly owner: Owner,
  ) {
    super(
      `This instance does not have partition ${owner.partition} of store "${store}" now. Ask its owner, or try again.`,
    );
  }
}

interface Found<V> {
  readonly key: RecordKey;
  readonly order: string;
  readonly parts: readonly KeyPart[];
  readonly value: V;
}

export class LocalStoreReader<K, V> implements StoreReader<K, V> {
  private readonly part: Part;
  private readonly planned: PlannedStore;
  private knownSource: (SourceUse & { topic: string }) | undefined = undefined;

  constructor(
    private readonly instance: Instance,
    private readonly name: string,
  ) {
    const { parts } = instance.topicMap.plan;
    const isMain = ({ definition }: PlannedStore): boolean => definition.name === name && definition.section === '';
    const part = parts.find(({ stores }) => stores.some(isMain));
    if (!part) {
      const names = parts.flatMap(({ stores }) => stores.filter(({ definition }) => definition.section === ''));
      const known = names.map(({ definition }) => definition.name).join(', ') || 'none';
      throw new ConfigError(`Topology "${instance.app}" has no store named "${name}". It has: ${known}.`);
    }
    this.part = part;
    this.planned = part.stores.find(isMain)!;
  }

  get(key: K, ...subkey: KeyPart[]): V | undefined {
    const recordKey = this.keyOf(key);
    return this.localStore(this.partitionOf(recordKey)).get(subkey.length > 0 ? [recordKey, ...subkey] : recordKey);
  }

  range(range: KeyRange<K> = {}): StateEntry<K, V>[] {
    checkOptionNames('range()', range, ['from', 'to', 'reverse', 'limit']);
    const { from, to, reverse, limit = Infinity } = range;
    const { member, topicMap } = this.instance;
    const bounds = {
      from: from === undefined ? undefined : this.keyOf(from),
      to: to === undefined ? undefined : this.keyOf(to),
      reverse,
      limit,
    };
    if (!member.assignment) throw new NotOwnerError(this.name, this.ownerOfPartition(0));
    const specs = topicMap.tasksFor(member.assignment.active).filter(({ part }) => part === this.part);
    const found: Found<V>[] = [];
    const keepFirst = (): void => {
      found.sort((a, b) => (a.order < b.order ? -1 : Number(a.order > b.order)) * (reverse ? -1 : 1));
      found.splice(limit);
    };
    for (const { partition } of specs) {
      for (const { key: parts, value } of this.localStore(partition).range(bounds)) {
        const [key] = parts;
        if (key instanceof RecordKey) found.push({ key, order: key.identity(), parts, value });
      }
      if (found.length <= limit) continue;
      // The other partitions need give only what would displace one of these.
      keepFirst();
      bounds[reverse ? 'from' : 'to'] = found.at(-1)!.key;
    }
    keepFirst();
    return found.map(({ key, parts, value }) => ({ key: key.value as K, subkey: parts.slice(1), value }));
  }

  ownerOf(key: K): Owner {
    return this.ownerOfPartition(this.partitionOf(this.keyOf(key)));
  }

  private partitionOf(key: RecordKey): number {
    const { topic, node } = this.source;
    const { bytes, start, end } = key.bytesIn(key.codec);
    const { partitioner } = node.codecs as TopicOptions<unknown, unknown>;
    return partitionOfKey(this.instance.topicMap.topics.get(topic)!, bytes, start, end, partitioner);
  }

  private localStore(partition: number): Pick<Store<V>, 'get' | 'range'> {
    const store = this.committed(partition);
    if (!store) throw new NotOwnerError(this.name, this.ownerOfPartition(partition));
    return store;
  }

  private ownerOfPartition(partition: number): Owner {
    const { member, topicMap } = this.instance;
    const { peers = [], owners = {} } = member.assignment ?? {};
    const peer = peers[owners[topicMap.topicsOf(this.part)[0]]?.[partition]];
    return {
      partition,
      isLocal: this.committed(partition) !== undefined,
      instance: peer?.instance,
      address: peer?.address,
    };
  }

  private committed(partition: number): Pick<Store<V>, 'get' | 'range'> | undefined {
    const task = this.instance.term?.tasks.find(({ spec }) => spec.part === this.part && spec.partition === partition);
    return task?.state!.committed(this.planned.definition) as Store<V> | undefined;
  }

  /** One of the topics that feed the store. All of them place a key alike. */
  private get source(): SourceUse & { topic: string } {
    if (this.knownSource) return this.knownSource;
    const { topicMap } = this.instance;
    const uses = topicMap
      .topicsOf(this.part)
      .flatMap((topic) => topicMap.usesOf(this.part, topic).map((use) => ({ ...use, topic })));
    return (this.knownSource = uses.find(({ node }) => node.codecs.key === this.planned.keyCodec) ?? uses[0]);
  }

  private keyOf(key: K): RecordKey {
    return RecordKey.ofValue(this.source.codecs.key, key);
  }
}
