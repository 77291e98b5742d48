import type { Clock } from '@rxactly/core/time/clock';
import type { Fleet, Machine } from './fleet';
import type { Journal } from './journal';
import type { Random } from './random';

export const PROCESS_FAULTS = ['crash', 'lost disk', 'pause', 'twin', 'stop', 'newcomer'] as const;
export type ProcessFault = (typeof PROCESS_FAULTS)[number];

/** What can happen to a process. Each fault mends itself in time. */
export class ProcessFaults {
  constructor(
    private readonly fleet: Fleet,
    private readonly clock: Clock,
    private readonly random: Random,
    private readonly journal: Journal,
    private readonly sessionMs: number,
  ) {}

  /** As often within the session timeout as past it. */
  someTime(): number {
    const { random, sessionMs } = this;
    return random.chance(0.5) ? random.magnitude(1, sessionMs) : random.integer(sessionMs, 2.5 * sessionMs);
  }

  strike(fault: ProcessFault, machine: Machine, forMs: number, moment = ''): void {
    const { fleet, clock, random } = this;
    const { process } = machine;
    if (fault === 'newcomer') return this.addInstance(moment);
    if (!process || process.state === 'down' || process.clock.isPaused) return;
    if (fault === 'stop' && !process.app) return;
    this.journal.fault(fault, process.name, `for ${forMs} ms ${moment}`);
    if (fault === 'pause' || fault === 'twin') {
      process.clock.pause();
      clock.after(forMs, () => process.clock.resume());
    } else if (fault === 'stop') void process.app!.stop();
    else process.crash();

    if (fault === 'lost disk' || fault === 'twin') fleet.wipe(machine);
    if (fault === 'twin') {
      // Taken for dead and replaced, it wakes up beside its successor.
      machine.process = undefined;
      fleet.hasHadTwins ||= fleet.isNamed;
      fleet.startLater(machine, random.integer(0, forMs));
      clock.after(forMs + random.magnitude(1, 1000), () => process.crash());
    } else if (fault !== 'pause') fleet.startLater(machine, forMs);
  }

  private addInstance(moment: string): void {
    const idle = this.fleet.machines.find(({ process }) => !process || process.state === 'down');
    if (idle) this.journal.fault('newcomer', this.fleet.start(idle).name, moment);
  }
}
