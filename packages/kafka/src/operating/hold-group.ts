import { RxactlyError } from '@rxactly/core/errors';
import { isLogError, type Membership } from '@rxactly/core/log/index';
import type { Cluster } from '../cluster/cluster';
import { KafkaGroup } from '../group';

/** A group admits only members that share a protocol, and no app has this one. */
const PROTOCOL = 'rxactly-reset';
const SESSION_MS = 10_000;
const HEARTBEAT_MS = 1000;
const INCONSISTENT_PROTOCOL = 23;

export interface HeldGroup {
  /** Fences what is committed under it. */
  readonly membership: Membership;
  /** Rejects if the group is no longer held. */
  confirm(): Promise<void>;
}

/** Does the work as the group's only member. The broker refuses that while the app runs, and the app meanwhile. */
export async function holdingGroup<T>(
  cluster: Cluster,
  groupId: string,
  work: (held: HeldGroup) => Promise<T>,
): Promise<T> {
  const group = new KafkaGroup(cluster, groupId, PROTOCOL);
  const inUse = (cause?: unknown): Error =>
    new RxactlyError(`Group "${groupId}" has got another member meanwhile. Nothing was changed.`, { cause });
  const subscription = { topics: [], owned: [], userData: Buffer.alloc(0) };
  const { membership, subscriptions } = await group
    .join({ memberId: '', sessionTimeoutMs: SESSION_MS, rebalanceTimeoutMs: SESSION_MS, subscription })
    .catch((error: unknown) => {
      throw isLogError(error, 'unusable') && error.code === INCONSISTENT_PROTOCOL ? inUse(error) : error;
    });
  const confirm = (): Promise<void> => group.heartbeat(membership);
  // The next `confirm` of the work reports what fails here.
  const heartbeats = setInterval(() => void confirm().catch(() => {}), HEARTBEAT_MS);
  try {
    if (subscriptions?.size !== 1) throw inUse();
    await group.sync(membership, new Map([[membership.memberId, { partitions: [], userData: Buffer.alloc(0) }]]));
    return await work({ membership, confirm });
  } finally {
    clearInterval(heartbeats);
    await group.leave(membership).catch(() => {}); // or the session ends by itself
  }
}
