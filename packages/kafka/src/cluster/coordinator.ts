import { check, Code, type Purpose, TransientError } from '../protocol/errors';
import { FindCoordinator } from '../protocol/messages';
import type { Broker } from './broker';
import type { Cluster } from './cluster';

/** After these, the same broker is still the one to ask. */
const BUSY: readonly (number | undefined)[] = [
  Code.coordinatorLoading,
  Code.concurrentTransactions,
  Code.unstableOffsets,
];

export function isBusy(error: unknown): boolean {
  return error instanceof TransientError && BUSY.includes(error.code);
}

/** The broker in charge of one group or one transactional id, wherever it moves. */
export class Coordinator {
  private broker: Broker | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly of: { readonly groupId: string } | { readonly transactionalId: string },
  ) {}

  /** Repeats the attempt while it fails with a transient error. */
  run<T>(attempt: (broker: Broker) => Promise<T>): Promise<T> {
    return this.cluster.retrier.run(() => this.once(attempt));
  }

  async once<T>(attempt: (broker: Broker) => Promise<T>): Promise<T> {
    try {
      return await attempt((this.broker ??= await this.find()));
    } catch (error) {
      if (error instanceof TransientError && !isBusy(error)) {
        this.broker = undefined;
        this.cluster.doubtLastAnswer();
      }
      throw error;
    }
  }

  private async find(): Promise<Broker> {
    const { of } = this;
    const [key, keyType, kind] =
      'groupId' in of ? [of.groupId, 0, 'group'] : [of.transactionalId, 1, 'transactional id'];
    const purpose: Purpose = { action: `find the coordinator of ${kind} "${key}"`, ...of };
    const found = await this.cluster.askAny(FindCoordinator, { key, keyType });
    check(found.code, purpose);
    return this.cluster.brokerAt(found);
  }
}
