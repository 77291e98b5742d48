import { ConfigError, IntegrityError, RecordError } from '../errors';
import type { Delivery } from '../external/delivery';
import type { PartPolicies } from '../policies/policies';
import { delayAfter } from '../policies/retry-later';
import type { Input } from '../records/stream-record';
import type { GraphNode } from '../topology/graph';
import type { Part } from '../topology/plan';
import type { Slice } from './slice';
import type { Failure } from './stages';
import type { TaskHost } from './task-host';
import type { WaitingRoom } from './waiting-room';

export function recordErrorOf(app: string, input: Input, { node, error, timer }: Failure): RecordError {
  const { source, offset } = timer ?? input;
  const { topic, partition } = source;
  return new RecordError({ topology: app, step: node.label, topic, partition, offset }, error);
}

/** Applies the error policies to one task's failed inputs. */
export class BadInputs {
  private readonly policies: PartPolicies;
  private givenUp = 0;
  private mostPassed: number;

  constructor(
    part: Part,
    private readonly host: TaskHost,
    private readonly slice: Slice,
    private readonly room: WaitingRoom | undefined,
    private readonly delivery: Delivery | undefined,
  ) {
    this.policies = host.policies.of(part);
    this.mostPassed = -(room?.size ?? 0);
    // From zero, or an alert on a counter's rise would miss the first.
    for (const node of part.nodes) {
      if (node.onError?.topics.length) this.count(node, 'dead_letters', 0);
      if (node.onError?.retries) this.count(node, 'retries', 0);
    }
  }

  /** Works out how many records have passed from how many are through, so that those which pass cost nothing. */
  countPassed(through: number): void {
    const passed = through - this.givenUp - (this.room?.size ?? 0);
    if (passed <= this.mostPassed) return;
    this.policies.passedSoFar += passed - this.mostPassed;
    this.mostPassed = passed;
  }

  /** Tells whether the task may go on past the input. If not, the app stops. */
  handle(input: Input, failure: Failure): boolean {
    try {
      this.apply(input, failure);
      return true;
    } catch (reason) {
      this.host.fail(reason);
      return false;
    }
  }

  private apply(input: Input, failure: Failure): void {
    const { room, slice, delivery } = this;
    const { app, destinations, clock, logger } = this.host;
    const { error, node } = failure;
    // A fault of the set-up would only fail every record in turn.
    if (error instanceof ConfigError || error instanceof IntegrityError) throw recordErrorOf(app, input, failure);
    if (failure.timer || input.timerId !== undefined) throw this.timerErrorOf(input, failure);
    if (room?.keepsInLine(input, failure)) return;
    if (!node.onError) throw recordErrorOf(app, input, failure);
    const delayMs = delayAfter(input.attempt, error, node.onError.retries);
    const recordError = recordErrorOf(app, input, failure);
    if (delayMs !== undefined) {
      this.note(node, 'retries', `Will be retried. ${recordError.message}`);
      return room!.wait(input, delayMs);
    }
    this.policies.handle(node.onError, {
      input,
      error: recordError,
      now: clock.now(),
      logger,
      write: (topic, record) =>
        delivery ? delivery.addLetter(input, topic, record) : slice.records.addNew(destinations.routeTo(topic), record),
    });
    room?.finish(input);
    this.givenUp++;
    if (node.onError.topics.length > 0) this.note(node, 'dead_letters', `Dead letter. ${recordError.message}`);
    else this.note(node, 'records_skipped', `Skipped. ${recordError.message}`);
  }

  private note(node: GraphNode, counter: string, message: string): void {
    this.count(node, counter, 1);
    this.host.recentErrors.add('warn', message, `${counter} ${node.label}`);
  }

  private count({ label }: GraphNode, counter: string, amount: number): void {
    this.slice.tallies.counter(label, counter).add(amount);
  }

  /** Passing over a timer would lose what it took out of its step's store, of which there are no bytes to set aside. */
  private timerErrorOf(input: Input, failure: Failure): RecordError {
    const error = recordErrorOf(this.host.app, input, failure);
    const { node } = failure;
    if (node.onError && !(node.type === 'step' && node.definition.timers?.length)) {
      error.message += ' An error policy covers what a timer emits only with committed({ name }) before this step.';
    }
    return error;
  }
}
