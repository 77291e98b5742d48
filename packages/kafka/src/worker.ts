import type { App } from '@rxactly/core/app/app';
import { isLogError } from '@rxactly/core/log/index';
import { ORDERS_VARIABLE, packError, type ToPrimary, type ToWorker, type WorkerOrders } from './worker-messages';

const REPORT_MS = 1000;

const orders = takeOrders();
let serving: Promise<void> | undefined;

/**
 * Whether `run` started this process as a worker. It guards what a script must do only once and does before `run`.
 *
 * @example if (!isWorker) await migrateDatabase();
 */
export const isWorker: boolean = orders !== undefined;

/** A worker's `run()`. It never settles, so the rest of the script runs in the primary alone. */
export function serveAsWorker(app: string, start: (instance: string) => Promise<App>): Promise<never> {
  if (app === orders!.app) serving ??= serve(orders!, start);
  return new Promise(() => {});
}

async function serve({ instance, leave }: WorkerOrders, start: (instance: string) => Promise<App>): Promise<void> {
  const stopAsked = new Promise<boolean>((resolve) => {
    process.on(
      'message',
      (message: Partial<ToWorker> | null) => message?.rxactly === 'stop' && resolve(message.leave!),
    );
    // Terminals and service managers signal all processes at once.
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve(leave));
  });
  await tell({ rxactly: 'arrived' });
  let app: App | undefined;
  try {
    app = await start(instance);
    void stopAsked.then((leave) => app!.stop({ leave }));
    report(app);
    await app.done;
    process.exit(0);
  } catch (error) {
    await tell({
      rxactly: !app && isLogError(error, 'unavailable') ? 'unavailable' : 'failed',
      error: packError(error),
    });
    process.exit(1);
  }
}

/** The primary answers for all processes in `status()`, and so in health checks and metrics. */
function report(app: App): void {
  let isSending = false;
  const send = (): void => {
    // Or reports would pile up while the primary is blocked.
    if (isSending) return;
    isSending = true;
    void tell({ rxactly: 'status', status: app.status() }).then(() => (isSending = false));
  };
  app.state$.subscribe(send);
  setInterval(send, REPORT_MS).unref();
}

function tell(message: ToPrimary): Promise<void> {
  return new Promise((resolve) => process.send!(message, () => resolve()));
}

function takeOrders(): WorkerOrders | undefined {
  const text = process.env[ORDERS_VARIABLE];
  if (text === undefined || !process.send) return undefined;
  // Or the programs that this one starts would be workers too.
  delete process.env[ORDERS_VARIABLE];
  // With no last commit: the primary may be restarted at once, and its new workers need our name and folder.
  process.on('disconnect', () => process.exit(1));
  if (!process.connected) process.exit(1);
  return JSON.parse(text) as WorkerOrders;
}
