import type { Clock } from '../time/clock';
import type { Network } from './connection';
import type { Faults } from './faults';
import { GroupCoordinator } from './group-coordinator';
import { Topics } from './topics';
import { TransactionCoordinator } from './transaction-coordinator';

/** All that is on the far side of a connection. */
export class Broker implements Network {
  readonly topics: Topics;
  readonly transactions = new TransactionCoordinator(this);
  readonly groups = new Map<string, GroupCoordinator>();

  constructor(
    readonly id: string,
    readonly clock: Clock,
    public faults: Faults,
    private readonly sessionClock = clock,
  ) {
    this.topics = new Topics(id, clock);
  }

  group(groupId: string): GroupCoordinator {
    if (!this.groups.has(groupId)) this.groups.set(groupId, new GroupCoordinator(groupId, this.sessionClock));
    return this.groups.get(groupId)!;
  }
}
