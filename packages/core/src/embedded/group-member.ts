import type { Joined, JoinRequest, LogError, MemberAssignment } from '../log';
import type { Cancel, Clock } from '../time/clock';

export const NO_ASSIGNMENT: MemberAssignment = { partitions: [], userData: Buffer.alloc(0) };

/** A request that the coordinator has yet to answer. If it is sent again, both get the answer. */
class Waiting<T> {
  private replies: { resolve(value: T): void; reject(error: LogError): void }[] = [];

  get isWaiting(): boolean {
    return this.replies.length > 0;
  }

  wait(): Promise<T> {
    return new Promise((resolve, reject) => this.replies.push({ resolve, reject }));
  }

  answer(value: T): void {
    for (const reply of this.replies.splice(0)) reply.resolve(value);
  }

  refuse(error: LogError): void {
    for (const reply of this.replies.splice(0)) reply.reject(error);
  }
}

/** A member as its coordinator sees it. */
export class GroupMember {
  readonly joining = new Waiting<Joined>();
  readonly syncing = new Waiting<MemberAssignment>();
  assignment = NO_ASSIGNMENT;
  hasSynced = false;
  private heardAt = 0;
  private cancelExpiry: Cancel | undefined;

  constructor(
    readonly id: string,
    public request: JoinRequest,
    private readonly clock: Clock,
    private readonly onExpired: (member: GroupMember) => void,
  ) {}

  /** Starts the session timeout anew. */
  keepAlive(): void {
    this.heardAt = this.clock.now();
    if (!this.cancelExpiry) this.expireIn(this.request.sessionTimeoutMs);
  }

  update(request: JoinRequest): void {
    this.request = request;
    this.cancelExpiry?.();
    this.cancelExpiry = undefined;
    this.keepAlive();
  }

  dismiss(error: LogError): void {
    this.cancelExpiry?.();
    this.joining.refuse(error);
    this.syncing.refuse(error);
  }

  // One timer per session timeout, not one per heartbeat.
  private expireIn(ms: number): void {
    this.cancelExpiry = this.clock.after(ms, () => {
      if (this.joining.isWaiting || this.syncing.isWaiting) this.heardAt = this.clock.now();
      const leftMs = this.heardAt + this.request.sessionTimeoutMs - this.clock.now();
      if (leftMs > 0) this.expireIn(leftMs);
      else this.onExpired(this);
    });
  }
}
