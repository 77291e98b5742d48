import { checkPolicy, type ErrorPolicy } from '../policies/error-policy';
import { applyOperators, type Operator, operatorOf } from '../topology/operator';

/**
 * Gives one step, or a `compose` of several, an error policy of its own.
 *
 * @example onError(deadLetter('screening-failed'), mapAsync(screen))
 */
export function onError<K, V, K2, V2>(policy: ErrorPolicy, operator: Operator<K, V, K2, V2>): Operator<K, V, K2, V2> {
  checkPolicy('onError()', policy);
  return operatorOf((flow) => {
    const outer = flow.graph.onError;
    flow.graph.onError = policy;
    const after = applyOperators(flow, [operator]);
    flow.graph.onError = outer;
    return after;
  });
}
