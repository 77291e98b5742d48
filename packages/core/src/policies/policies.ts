import type { ExternalNode } from '../topology/graph';
import type { Part } from '../topology/plan';
import type { ErrorHandler, ErrorPolicy, FailedInput } from './error-policy';

/** The error policies of one app. Parts are kept apart, or the records that pass one would hide that the next fails all. */
export class Policies {
  private readonly parts = new Map<Part | ExternalNode, PartPolicies>();

  of(part: Part | ExternalNode): PartPolicies {
    if (!this.parts.has(part)) this.parts.set(part, new PartPolicies());
    return this.parts.get(part)!;
  }
}

/** What the tasks of one part share, through rebalances and recoveries. */
export class PartPolicies {
  passedSoFar = 0;
  private readonly handlers = new Map<ErrorPolicy, ErrorHandler>();

  handle(policy: ErrorPolicy, failed: Omit<FailedInput, 'passedSoFar'>): void {
    if (!this.handlers.has(policy)) this.handlers.set(policy, policy.create());
    this.handlers.get(policy)!({ ...failed, passedSoFar: this.passedSoFar });
  }
}
