import { ConfigError } from '@rxactly/core/errors';
import { isLogError } from '@rxactly/core/log/index';
import type { AppOptions } from '@rxactly/core/runtime/settings';
import type { Disk } from '@rxactly/core/state/disk';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import type { Cancel, Clock } from '@rxactly/core/time/clock';
import type { Topology } from '@rxactly/core/topology/topology';
import { EmbeddedProcess, type ProcessSetting } from '../harness/embedded-process';
import type { Journal } from './journal';

/** A place to run an instance, such as a pod. */
export interface Machine {
  readonly name: string;
  /** An instance with no name is known by its folder's id. */
  folder: { readonly id: string; readonly disk: Disk };
  process?: EmbeddedProcess<unknown>;
}

export interface FleetSetting extends Pick<ProcessSetting, 'cluster' | 'topics' | 'clock'> {
  readonly topology: Topology<unknown>;
  readonly options: AppOptions & { readonly deps?: unknown };
  readonly isNamed: boolean;
  readonly journal: Journal;
}

/** The machines of one run, and the processes on them. */
export class Fleet {
  readonly machines: Machine[];
  /** All that were ever started. */
  readonly processes: EmbeddedProcess<unknown>[] = [];
  /** Two processes have had one instance name at the same time. */
  hasHadTwins = false;
  private readonly machineOf = new Map<string, Machine>();
  private readonly restarts: Cancel[] = [];
  private folders = 0;

  constructor(
    size: number,
    private readonly setting: FleetSetting,
  ) {
    this.machines = Array.from({ length: size }, (_, index) => ({ name: `m${index}`, folder: this.newFolder() }));
  }

  get isNamed(): boolean {
    return this.setting.isNamed;
  }

  get live(): EmbeddedProcess<unknown>[] {
    return this.processes.filter(({ state }) => state !== 'down');
  }

  /** The first that the faults do not excuse. */
  get failure(): unknown {
    return this.processes.find((process) => process.failure && !this.isExcused(process))?.failure;
  }

  /** Unless the client is an earlier process of it. */
  machineWith(client: string): Machine | undefined {
    const machine = this.machineOf.get(client);
    return machine?.process?.name === client ? machine : undefined;
  }

  /** Does nothing if the machine has a process already. */
  start(machine: Machine, choreClock?: Clock): EmbeddedProcess<unknown> {
    if (machine.process && machine.process.state !== 'down') return machine.process;
    const { topology, options, isNamed, journal, cluster, topics, clock } = this.setting;
    const name = `${machine.name}#${this.processes.length}`;
    const own = { ...options, instance: isNamed ? machine.name : undefined, logger: journal.loggerFor(name) };
    journal.note(name, 'starts');
    this.machineOf.set(name, machine);
    machine.process = new EmbeddedProcess(topology, own, {
      cluster,
      topics,
      clock,
      choreClock,
      name,
      ...machine.folder,
    });
    this.processes.push(machine.process);
    return machine.process;
  }

  startLater(machine: Machine, ms: number): void {
    this.restarts.push(this.setting.clock.after(ms, () => this.start(machine)));
  }

  cancelRestarts(): void {
    for (const cancel of this.restarts.splice(0)) cancel();
  }

  wipe(machine: Machine): void {
    machine.folder = this.newFolder();
  }

  private newFolder(): Machine['folder'] {
    return { id: `folder${this.folders++}`, disk: memoryDisk() };
  }

  /** An app is meant to give up if it cannot reach Kafka as it starts, or if another has its name. */
  private isExcused({ app, failure }: EmbeddedProcess<unknown>): boolean {
    if (!app) return isLogError(failure, 'unavailable');
    return this.hasHadTwins && failure instanceof ConfigError && isLogError(failure.cause, 'instance-fenced');
  }
}
