import type { Observable } from 'rxjs';
import type { Logger } from '../logger';
import { Destinations, prepareCodec } from '../output/destinations';
import type { Platform } from '../runtime/platform';
import type { Settings } from '../runtime/settings';
import { Trouble } from '../runtime/trouble';
import { within } from '../time/clock';
import type { Topic } from '../topology/topic';
import type { Messages } from './draft';
import { type CommittedRecord, type ObserveOptions, Observer } from './observer';
import { Sender, type Transaction } from './sender';

/** Sends and reads records from a service's own code. */
export interface Messaging {
  /** Commits the messages, all or none. Rejects with `OutcomeUnknownError` if it cannot be told which. */
  send<K, V>(topic: Topic<K, V>, messages: NoInfer<Messages<K, V>>): Promise<void>;
  /** Commits all that the callback sends, or nothing if it throws. Any number of callers may do so at once. */
  transaction<T>(work: (transaction: Transaction) => T | PromiseLike<T>): Promise<T>;
  /** A topic's committed records, in order per partition. It completes on `stop()`. */
  observe<K, V>(topic: Topic<K, V>, options?: ObserveOptions): Observable<CommittedRecord<K, V>>;
}

export interface Client extends Messaging {
  /** Waits for the sends that are under way, and closes the connections. */
  stop(): Promise<void>;
}

export interface OpenMessaging extends Messaging {
  /** Waits up to this long for the sends that are under way. */
  readonly close: (timeoutMs: number) => Promise<void>;
}

type Connection = Pick<Platform, 'log' | 'clock' | 'choreClock' | 'prepareCodec'>;

type Reporting = Pick<Settings, 'logger' | 'tracing'>;

export function openMessaging(
  app: string,
  transactionalId: string,
  connection: Connection,
  { logger, tracing }: Reporting,
): OpenMessaging {
  const { log, clock, prepareCodec: prepare = prepareCodec } = connection;
  const observer = new Observer({
    app,
    log,
    clock: connection.choreClock ?? clock,
    prepare,
    trouble: new Trouble(clock, logger, () => {}),
  });
  const sender = new Sender(
    log,
    clock,
    new Destinations(log, clock, prepare),
    transactionalId,
    () => observer.settled(),
    tracing,
  );
  return {
    send: (topic, messages) => sender.send(topic, messages),
    transaction: (work) => sender.transaction(work),
    observe: (topic, options) => observer.observe(topic, options),
    async close(timeoutMs) {
      await within(clock, timeoutMs, sender.close());
      observer.close();
    },
  };
}

const STOP_TIMEOUT_MS = 20_000;

export async function startClient(
  name: string,
  id: string,
  connection: Connection,
  logger: Logger,
  tracing?: Settings['tracing'],
): Promise<Client> {
  const { log } = connection;
  try {
    await log.connect();
  } catch (error) {
    await log.close();
    throw error;
  }
  const { close, ...messaging } = openMessaging(name, `${name}.${id}.send`, connection, { logger, tracing });
  return { ...messaging, stop: () => close(STOP_TIMEOUT_MS).then(() => log.close()) };
}
