import type { OperatorFunction, Subscription } from 'rxjs';
import { ConfigError } from '../errors';
import { isOperator } from '../topology/operator';
import { applyInScope, type CallScope } from './call';

type RxOperator = OperatorFunction<unknown, unknown>;

/** Tells the RxJS operators of `perRecord` or `perBatch` from the options that may follow them. */
export function splitArguments<Options>(owner: string, all: readonly unknown[]): [RxOperator[], Partial<Options>] {
  const last = all.at(-1);
  const hasOptions = typeof last !== 'function' && !isOperator(last);
  const operators = hasOptions ? all.slice(0, -1) : all;
  if (operators.length === 0 || operators.some((operator) => typeof operator !== 'function')) {
    throw new ConfigError(`${owner} takes RxJS operators, then options. Import what goes inside it from rxjs.`);
  }
  return [operators as RxOperator[], (hasOptions && last) || {}];
}

/** Subscribes the user's operators once per record or batch, and ends all that still run when it is unsubscribed. */
export class ScopedRuns {
  private readonly running = new Set<Subscription>();

  constructor(private readonly operators: readonly RxOperator[]) {}

  start(
    scope: CallScope,
    input: unknown,
    complete: (outputs: unknown[]) => void,
    fail: (error: unknown) => void,
  ): void {
    const outputs: unknown[] = [];
    let subscription: Subscription | undefined;
    try {
      subscription = applyInScope(scope, input, this.operators).subscribe({
        next: (value) => outputs.push(value),
        error: (error) => {
          this.running.delete(subscription!);
          fail(error);
        },
        complete: () => {
          this.running.delete(subscription!);
          complete(outputs);
        },
      });
    } catch (error) {
      return fail(error);
    }
    if (!subscription.closed) this.running.add(subscription);
  }

  unsubscribe(): void {
    for (const subscription of this.running) subscription.unsubscribe();
    this.running.clear();
  }
}
