import { ByteWriter } from '../bytes/byte-writer';
import { ConfigError, RxactlyError } from '../errors';
import type { TopicInfo } from '../log';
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

export class LocalStoreReader<K, V> implements StoreReader<K, V> {
  private readonly part: Part;
  private readonly planned: PlannedStore;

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
    const owner = this.ownerOf(key);
    if (!owner.isLocal) throw new NotOwnerError(this.name, owner);
    return this.committed(owner.partition)!.get([this.keyOf(key), ...subkey]);
  }

  range(range: KeyRange<K> = {}): StateEntry<K, V>[] {
    checkOptionNames('range()', range, ['from', 'to', 'reverse', 'limit']);
    const { from, to, reverse, limit } = range;
    const { member, topicMap } = this.instance;
    const bounds = {
      from: from === undefined ? undefined : this.keyOf(from),
      to: to === undefined ? undefined : this.keyOf(to),
      reverse,
      limit,
    };
    if (!member.assignment) throw new NotOwnerError(this.name, this.ownerOfPartition(0));
    const specs = topicMap.tasksFor(member.assignment.active).filter(({ part }) => part === this.part);
    const entries = specs.flatMap(({ partition }) => {
      const store = this.committed(partition);
      if (!store) throw new NotOwnerError(this.name, this.ownerOfPartition(partition));
      return store
        .range(bounds)
        .flatMap(({ key: [key, ...subkey], value }) =>
          key instanceof RecordKey ? [{ key, order: key.identity(), subkey, value }] : [],
        );
    });
    entries.sort((a, b) => (Number(a.order > b.order) - Number(a.order < b.order)) * (reverse ? -1 : 1));
    return entries.slice(0, limit).map(({ key, subkey, value }) => ({ key: key.value as K, subkey, value }));
  }

  ownerOf(key: K): Owner {
    const { topic, node, codecs } = this.source();
    const out = new ByteWriter(64);
    codecs.key.encode(key, out);
    const { partitioner } = node.codecs as TopicOptions<unknown, unknown>;
    return this.ownerOfPartition(partitionOfKey(topic, out.bytes, 0, out.length, partitioner));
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
  private source(): SourceUse & { topic: TopicInfo } {
    const { topicMap } = this.instance;
    const uses = topicMap
      .topicsOf(this.part)
      .flatMap((name) =>
        topicMap.usesOf(this.part, name).map((use) => ({ ...use, topic: topicMap.topics.get(name)! })),
      );
    return uses.find(({ node }) => node.codecs.key === this.planned.keyCodec) ?? uses[0];
  }

  private keyOf(key: K): RecordKey {
    return RecordKey.ofValue(this.source().codecs.key, key);
  }
}
