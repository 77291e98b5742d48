import type { Compose } from '../topology/ladders';
import { type AnyOperator, applyOperators, operatorOf } from '../topology/operator';

/**
 * Makes one operator of several, as RxJS's `pipe` function does for its own.
 *
 * @example const fees = compose(filter((p: Payment) => p.cents > 0), map((p) => p.cents * 0.03));
 */
export const compose: Compose = (...operators: AnyOperator[]) => operatorOf((flow) => applyOperators(flow, operators));
