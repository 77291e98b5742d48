import type { EmbeddedCluster, Fault, Faults, RequestKind, SentRequest } from '@rxactly/core/embedded/index';
import type { Clock } from '@rxactly/core/time/clock';
import type { Fleet, Machine } from './fleet';
import type { Journal } from './journal';
import { PROCESS_FAULTS, type ProcessFault, ProcessFaults } from './process-faults';
import type { Random } from './random';
import { COMMIT_STEPS, HAND_OVER_STEPS, RequestFaults } from './request-faults';

export interface StormSetting {
  readonly cluster: EmbeddedCluster;
  readonly fleet: Fleet;
  readonly clock: Clock;
  readonly random: Random;
  readonly journal: Journal;
  readonly sessionMs: number;
}

const STEPS: readonly RequestKind[] = [...COMMIT_STEPS, ...HAND_OVER_STEPS, 'ListOffsets'];

/** Decides when faults strike: at any time, and at each step of a commit or a hand-over. */
export class Storm implements Faults {
  private isRaging = true;
  private readonly requests: RequestFaults;
  private readonly processes: ProcessFaults;
  /** A run with few kinds of fault gets further into each than one with all of them. */
  private readonly kinds: (ProcessFault | 'outage')[];
  private readonly stepRates: ReadonlyMap<RequestKind, number>;
  private readonly latencyMs: number;
  private readonly longestMarkerMs: number;
  private readonly longestFetch: number;

  constructor(private readonly setting: StormSetting) {
    const { fleet, clock, random, journal, sessionMs } = setting;
    this.requests = new RequestFaults(clock, random, journal, sessionMs);
    this.processes = new ProcessFaults(fleet, clock, random, journal, sessionMs);
    this.kinds = ['newcomer', ...[...PROCESS_FAULTS, 'outage' as const].filter(() => random.chance(0.5))];
    this.stepRates = new Map(STEPS.map((step) => [step, random.pick([0, 0, 0.01, 0.06])]));
    this.latencyMs = random.pick([0, 2, 20]);
    this.longestMarkerMs = random.pick([1, 30, 1000]);
    this.longestFetch = random.pick([2, 10, 1000]);
  }

  /** Places the faults that go by time. */
  plan(forMs: number): void {
    const { cluster, fleet, clock, random } = this.setting;
    for (let left = random.integer(1, 5); left > 0; left--) {
      clock.after(random.integer(0, forMs - 1), () => this.strike(random.pick(fleet.machines)));
    }
    if (random.chance(0.3)) clock.after(random.integer(0, forMs), () => this.compactChangelogs());
    if (random.chance(0.1)) {
      clock.after(random.integer(0, forMs), () => {
        this.setting.journal.fault('expired ids', 'cluster');
        cluster.expireTransactionalIds();
      });
    }
    clock.after(forMs, () => {
      this.isRaging = false;
      this.setting.journal.note('cluster', 'no more faults begin');
      this.requests.releaseAll();
    });
  }

  request(request: SentRequest): Fault | undefined {
    const { fleet, random, journal } = this.setting;
    const { client, kind } = request;
    if (kind !== 'Heartbeat') journal.detail(client, `sends ${kind}`);
    if (!this.isRaging) return undefined;
    const machine = fleet.machineWith(client);
    const rate = this.stepRates.get(kind);
    const fault = machine && rate && random.chance(rate) ? this.strikeAt(kind, machine) : undefined;
    if (fault || client === 'input') return fault;
    const { latencyMs } = this;
    return (
      this.requests.faultFor(request) ?? { request: random.integer(0, latencyMs), reply: random.integer(0, latencyMs) }
    );
  }

  markerDelayMs(): number {
    const { random } = this.setting;
    return this.isRaging && random.chance(0.3) ? random.magnitude(1, this.longestMarkerMs) : 0;
  }

  fetchedBatches(): number {
    return this.isRaging ? this.setting.random.integer(1, this.longestFetch) : Infinity;
  }

  /** Just before the request leaves the process, or just after. */
  private strikeAt(step: RequestKind, machine: Machine): Fault | undefined {
    const { clock, random } = this.setting;
    const kind = random.pick(this.kinds);
    const forMs = this.processes.someTime();
    const isBefore = random.chance(0.5);
    clock.soon(() => this.strike(machine, kind, forMs, `${isBefore ? 'before' : 'after'} ${step}`));
    if (!isBefore) return undefined;
    if (kind === 'crash' || kind === 'lost disk') return { request: 'lost' };
    return { request: kind === 'pause' || kind === 'twin' ? forMs : random.magnitude(1, 1000), timeoutMs: Infinity };
  }

  private strike(
    machine: Machine,
    kind = this.setting.random.pick(this.kinds),
    forMs = this.processes.someTime(),
    moment = '',
  ): void {
    if (kind !== 'outage') this.processes.strike(kind, machine, forMs, moment);
    else if (machine.process) this.requests.beginOutage(machine.process.name, forMs);
  }

  private compactChangelogs(): void {
    const { cluster, journal } = this.setting;
    for (const { name } of cluster.describeTopics()) {
      if (!name.endsWith('.changelog')) continue;
      journal.fault('compaction', 'cluster', name);
      cluster.compact(name);
    }
  }
}
