import type { RecordError } from '../errors';
import type { Destinations } from '../output/destinations';
import type { Input } from '../records/stream-record';
import type { Slice } from '../task/slice';
import type { Clock } from '../time/clock';
import type { ErrorHandler, ErrorPolicy } from './error-policy';

/** The error policies of one app, each set up when it is first needed. */
export class Policies {
  private readonly handlers = new Map<ErrorPolicy, ErrorHandler>();

  constructor(
    private readonly destinations: Destinations,
    private readonly clock: Clock,
    private readonly counts: { readonly inputs: number },
  ) {}

  handle(policy: ErrorPolicy, input: Input, error: RecordError, slice: Slice): void {
    if (!this.handlers.has(policy)) this.handlers.set(policy, policy.create());
    this.handlers.get(policy)!({
      input,
      error,
      inputsSoFar: this.counts.inputs,
      now: this.clock.now(),
      write: (topic, record) => slice.records.addNew(this.destinations.routeTo(topic), record),
    });
  }
}
