import type { Fault, RequestKind, SentRequest } from '@rxactly/core/embedded/index';
import type { Clock } from '@rxactly/core/time/clock';
import type { Journal } from './journal';
import type { Random } from './random';

export const COMMIT_STEPS = ['AddPartitionsToTxn', 'Produce', 'AddOffsetsToTxn', 'TxnOffsetCommit', 'EndTxn'] as const;
export const HAND_OVER_STEPS = ['JoinGroup', 'SyncGroup', 'LeaveGroup', 'InitProducerId', 'OffsetFetch'] as const;
const OTHERS = ['Heartbeat', 'Fetch', 'ListOffsets', 'Metadata', 'DeleteRecords'] as const;
const KINDS: readonly RequestKind[] = [...COMMIT_STEPS, ...HAND_OVER_STEPS, ...OTHERS];
const GROUP_REQUESTS: readonly RequestKind[] = ['JoinGroup', 'SyncGroup', 'Heartbeat'];

interface Held {
  readonly client: string;
  stepsLeft: number;
  readonly release: () => void;
}

/** What can happen to a request. Each run has a few kinds of request that fare much worse than the rest. */
export class RequestFaults {
  private readonly rates: ReadonlyMap<RequestKind, number>;
  private readonly outages = new Map<string, { until: number; kinds: readonly RequestKind[]; way: Fault }>();
  private held: Held[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
    private readonly journal: Journal,
    private readonly sessionMs: number,
  ) {
    const usual = random.pick([0, 0.003, 0.02]);
    this.rates = new Map(KINDS.map((kind) => [kind, random.chance(0.15) ? random.pick([0.1, 0.4]) : usual]));
  }

  /** Cuts a client off from the cluster or from its group's coordinator, one way or both. */
  beginOutage(client: string, forMs: number): void {
    const kinds = this.random.pick([KINDS, GROUP_REQUESTS]);
    const way = this.random.pick<Fault>([{ request: 'lost' }, { request: 'lost' }, { reply: 'lost' }]);
    this.outages.set(client, { until: this.clock.now() + forMs, kinds, way });
    const what = `${kinds === KINDS ? 'all' : "the group's"} ${way.request ? 'requests' : 'replies'}`;
    this.journal.fault('outage', client, `${what} are lost for ${forMs} ms`);
  }

  faultFor({ client, kind }: SentRequest): Fault | undefined {
    const { random, sessionMs } = this;
    if (kind !== 'Heartbeat' && kind !== 'Fetch' && this.held.length > 0) this.countStep(client);
    const outage = this.outages.get(client);
    if (outage && outage.until > this.clock.now() && outage.kinds.includes(kind)) {
      return { ...outage.way, timeoutMs: random.integer(200, sessionMs) };
    }
    if (!random.chance(this.rates.get(kind) ?? 0)) return undefined;

    const ms = random.magnitude(1, 2 * sessionMs);
    const fault = random.pick(['slow request', 'slow reply', 'lost request', 'lost reply', 'late request'] as const);
    this.journal.fault(fault, client, `${kind}, ${ms} ms`);
    if (fault === 'slow request') return { request: ms };
    if (fault === 'slow reply') return { reply: ms };
    if (fault === 'lost request') return { request: 'lost', timeoutMs: ms };
    if (fault === 'lost reply') return { reply: 'lost', timeoutMs: ms };
    // Counted in the client's own requests, so that it lands in the midst of later work and not in a quiet moment.
    const request = new Promise<void>((release) =>
      this.held.push({ client, stepsLeft: random.integer(1, 12), release }),
    );
    return { request, timeoutMs: ms };
  }

  releaseAll(): void {
    for (const { release } of this.held.splice(0)) release();
  }

  private countStep(client: string): void {
    this.held = this.held.filter((held) => {
      if (held.client !== client || --held.stepsLeft > 0) return true;
      this.journal.detail(client, 'a late request is let through');
      held.release();
      return false;
    });
  }
}
