import type { RunningApp } from '@rxactly/core/app/app';
import { startApp } from '@rxactly/core/app/start-app';
import type { EmbeddedCluster, EmbeddedLog } from '@rxactly/core/embedded/index';
import type { Log } from '@rxactly/core/log/index';
import type { AppOptions } from '@rxactly/core/runtime/settings';
import type { Disk } from '@rxactly/core/state/disk';
import type { Clock } from '@rxactly/core/time/clock';
import type { ScopedClock } from '@rxactly/core/time/scoped-clock';
import type { VirtualClock } from '@rxactly/core/time/virtual-clock';
import type { Topology } from '@rxactly/core/topology/topology';
import type { EmbeddedTopics } from './embedded-topics';

export interface ProcessSetting {
  readonly cluster: EmbeddedCluster;
  readonly topics: EmbeddedTopics;
  readonly clock: VirtualClock;
  readonly choreClock?: Clock;
  /** Tells its requests from those of other processes. */
  readonly name: string;
  /** What a state folder would hold: an id, and the local copy. */
  readonly id: string;
  readonly disk: Disk;
}

/** One life of an app on an embedded cluster, which can be paused and killed like a process. */
export class EmbeddedProcess<Deps> {
  readonly name: string;
  readonly clock: ScopedClock;
  /** Resolves once the app has started or has failed to. */
  readonly started: Promise<void>;
  app: RunningApp | undefined;
  /** What the app ended with, if it failed. */
  failure: unknown;
  state: 'up' | 'stopping' | 'down' = 'up';
  private readonly log: EmbeddedLog;

  constructor(topology: Topology<Deps>, options: AppOptions & { readonly deps?: Deps }, setting: ProcessSetting) {
    const { cluster, topics, name, id, disk, choreClock } = setting;
    const clock = (this.clock = setting.clock.child());
    this.name = name;
    this.log = cluster.client({ name, clock });
    const log = creatingTopics(this.log, topics);
    const platform = { log, clock, choreClock, id, openDisk: async () => disk, prepareCodec: topics.prepareCodec };
    this.started = startApp(topology, options, platform).then(
      (app) => {
        if (this.state === 'down') return app.halt();
        this.app = app;
        app.state$.subscribe((state) => state === 'stopping' && (this.state = 'stopping'));
        app.done.then(
          () => this.end(undefined),
          (error: unknown) => this.end(error),
        );
      },
      (error: unknown) => this.end(error),
    );
  }

  crash(): void {
    if (this.state === 'down') return;
    this.end(undefined);
    this.app?.halt();
  }

  private end(failure: unknown): void {
    if (this.state === 'down') return;
    this.state = 'down';
    this.failure = failure;
    this.log.cut();
    this.clock.cut();
  }
}

/** The app looks up by name every topic that it needs, also those that `to` picks for a record. */
function creatingTopics(log: Log, topics: EmbeddedTopics): Log {
  const describeTopics: Log['describeTopics'] = (names) => {
    for (const name of names ?? []) topics.ensure(name);
    return log.describeTopics(names);
  };
  return Object.assign(Object.create(log) as Log, { describeTopics });
}
