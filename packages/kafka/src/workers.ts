import { type ChildProcess, fork } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { isMainThread } from 'node:worker_threads';
import type { Status, WorkerStatus } from '@rxactly/core/app/status';
import { ConfigError, RxactlyError } from '@rxactly/core/errors';
import type { Logger } from '@rxactly/core/logger';
import { checkCount } from '@rxactly/core/options';
import { sleep, systemClock as clock } from '@rxactly/core/time/clock';
import { ORDERS_VARIABLE, type ToPrimary, type ToWorker, unpackError, type WorkerOrders } from './worker-messages';

export interface WorkersSetting extends WorkerOrders {
  /** Of processes, the primary included. */
  readonly count: number;
  readonly stopTimeout: number;
  readonly logger: Logger;
  /** A worker failed in a way that its replacement would too. */
  fail(error: Error): void;
}

interface Exit {
  readonly how: string;
  readonly isSignalled: boolean;
  /** The last that the worker said. */
  readonly report: ToPrimary | undefined;
}

const MOST_WORKERS = 256;
const DEATHS_TO_GIVE_UP = 5;
const DEATH_WINDOW_MS = 600_000;
const PAUSE_PER_DEATH_MS = 250;
const OUTAGE_PAUSE_MS = 5000;
const SLOW_START_MS = 60_000;
const KILL_MARGIN_MS = 1000;

/** `earlier` holds the topologies whose `run()` has resolved in this process. */
export function checkWorkers(count: number, app: string, address: string | undefined, earlier: Set<string>): void {
  if (checkCount('workers', count) === 1) return;
  if (count > MOST_WORKERS) throw new ConfigError(`workers may be at most ${MOST_WORKERS}, but is ${count}.`);
  if (!isMainThread || !process.argv[1] || process.execArgv.some((flag) => /^(-e|-p|--eval|--print)(=|$)/.test(flag))) {
    throw new ConfigError('workers starts this script again, so it needs a script file and the main thread.');
  }
  if (address !== undefined) {
    throw new ConfigError(
      "workers cannot go with address, since nothing would answer there for the workers' keys. " +
        'Run one process per core, each with its own address.',
    );
  }
  const other = [...earlier].find((name) => name !== app);
  if (other === undefined) return;
  throw new ConfigError(
    `The workers of "${app}" would never get past the run() of "${other}". ` +
      'Start both at once, with Promise.all([run(…), run(…)]).',
  );
}

/** The primary's side: it runs the script once more for each worker, and again when one dies. */
export class Workers {
  private readonly children = new Set<ChildProcess>();
  private readonly arrived = new WeakSet<ChildProcess>();
  private readonly heard = new Map<string, { time: number; status?: Status }>();
  private readonly stopping = new AbortController();
  /** Resolves when all have exited, after `stop`. */
  readonly ended: Promise<unknown>;

  constructor(private readonly setting: WorkersSetting) {
    setMaxListeners(setting.count, this.stopping.signal);
    const names = Array.from({ length: setting.count - 1 }, (_, index) => `${setting.instance}-worker-${index + 2}`);
    this.ended = Promise.all(names.map((name) => this.keepRunning(name).catch((error: Error) => setting.fail(error))));
  }

  statuses(): WorkerStatus[] {
    const now = clock.now();
    return [...this.heard].map(([instance, { time, status }]) => ({ instance, silentMs: now - time, status }));
  }

  stop(leave = this.setting.leave): void {
    if (this.stopping.signal.aborted) return;
    this.stopping.abort();
    for (const child of this.children) {
      child.send({ rxactly: 'stop', leave } satisfies ToWorker, () => {});
      if (!this.arrived.has(child)) child.kill('SIGTERM');
    }
    const cancel = clock.after(this.setting.stopTimeout + KILL_MARGIN_MS, () => {
      this.setting.logger.warn(`A worker of "${this.setting.app}" did not stop in time, and is killed.`);
      for (const child of this.children) child.kill('SIGKILL');
    });
    void this.ended.then(cancel);
  }

  private async keepRunning(instance: string): Promise<void> {
    const { app, logger } = this.setting;
    const { signal } = this.stopping;
    const who = `Worker "${instance}" of "${app}"`;
    let deaths: number[] = [];
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const { how, isSignalled, report } = await this.runOnce(instance, who);
      if (report?.rxactly === 'failed') throw unpackError(report.error);
      if (signal.aborted) return;
      if (report?.rxactly === 'unavailable') {
        logger.warn(`${who} could not start, and will try again: ${report.error.fields.message}`);
        await sleep(clock, OUTAGE_PAUSE_MS, signal);
        continue;
      }
      if (isFirst && !report && !isSignalled) {
        throw new ConfigError(
          `${who} ${how} before it came to run(). A worker runs the script up to there, so put what may happen only ` +
            'once, such as listening on a port, after run() or under if (!isWorker).',
        );
      }
      deaths = [...deaths.filter((time) => clock.now() - time < DEATH_WINDOW_MS), clock.now()];
      if (deaths.length === DEATHS_TO_GIVE_UP) {
        throw new RxactlyError(
          `${who} has died ${deaths.length} times in ten minutes, and last ${how}. Its own output may say why.`,
        );
      }
      await sleep(clock, deaths.length * PAUSE_PER_DEATH_MS, signal);
      // A signal to all processes may reach a worker first.
      if (!signal.aborted) logger.warn(`${who} ${how}, and is replaced.`);
    }
  }

  private runOnce(instance: string, who: string): Promise<Exit> {
    const { app, leave, logger } = this.setting;
    const child = fork(process.argv[1], process.argv.slice(2), {
      env: { ...process.env, [ORDERS_VARIABLE]: JSON.stringify({ app, instance, leave } satisfies WorkerOrders) },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    this.children.add(child);
    this.heard.set(instance, { time: clock.now() });
    const cancelWarning = clock.after(SLOW_START_MS, () =>
      logger.warn(`${who} has not come to run() after a minute. The script has to call it whenever it is started.`),
    );
    let report: ToPrimary | undefined;
    child.on('message', (message: Partial<ToPrimary> | null) => {
      if (!message?.rxactly) return; // the script's own
      if (message.rxactly === 'status') return void this.heard.set(instance, { ...message, time: clock.now() });
      report = message as ToPrimary;
      this.arrived.add(child);
      cancelWarning();
    });
    return new Promise<Exit>((resolve, reject) => {
      child.on('error', (cause) => reject(new RxactlyError(`${who} could not be run: ${cause.message}`, { cause })));
      // Unlike `exit`, this comes after the last message.
      child.on('close', (code, signal) => {
        const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
        resolve({ how, isSignalled: signal !== null, report });
      });
    }).finally(() => {
      this.children.delete(child);
      this.heard.set(instance, { time: clock.now() });
      cancelWarning();
    });
  }
}
