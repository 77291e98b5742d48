import type { StreamRecord } from '../records/stream-record';
import { addNode, type SinkNode } from '../topology/graph';
import { type Operator, operatorOf } from '../topology/operator';
import { checkTopic, type Topic } from '../topology/topic';

/**
 * Writes each record to a topic, or to the one that a function picks for it, and ends the pipe.
 *
 * @example to(balances)
 * @example to((payment) => (payment.cents > 100_000 ? large : small))
 */
export function to<K, V>(
  target: Topic<K, V> | ((value: V, record: StreamRecord<K, V>) => Topic<K, V>),
): Operator<K, V, never, never>;
export function to(target: SinkNode['to']): Operator<unknown, unknown, never, never> {
  if (typeof target !== 'function') checkTopic('to()', target);
  return operatorOf((flow) => {
    const label = typeof target === 'function' ? 'to' : `to ${target.name}`;
    addNode(flow.graph, { type: 'sink', label, inputs: [flow.outlets], to: target });
    return { ...flow, outlets: [] };
  });
}
