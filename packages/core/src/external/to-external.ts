import type { Codec } from '../codecs/codec';
import { nullable } from '../codecs/nullable';
import { stateCodec } from '../state/state-codec';
import { addNode } from '../topology/graph';
import { type Operator, operatorOf } from '../topology/operator';
import type { Topic } from '../topology/topic';
import type { ExternalSink } from './external';
import { publish } from './publish';

/**
 * Ends a pipe in a database. `sinkFor` gets the topology's name and the topics of the error policy. `value` is for the
 * internal topic that the plan puts before the sink, if the sink cannot have its input to itself.
 */
export function toExternal<K, V>(
  sinkFor: (app: string, letterTopics: readonly Topic[]) => ExternalSink,
  value: Codec<unknown> = nullable(stateCodec()),
): Operator<K, V, never, never> {
  return operatorOf((flow) => {
    const { retries, ...policy } = flow.graph.onError ?? {};
    // A store for retries would commit in Kafka, so the sink's records wait in place.
    const graph = { ...flow.graph, onError: 'create' in policy ? policy : undefined };
    const sink = sinkFor(graph.name, graph.onError?.topics ?? []);
    const { name } = sink;
    const relay = addNode(graph, {
      type: 'relay',
      label: `before ${name}`,
      inputs: [flow.outlets],
      name,
      codecs: { key: flow.keyCodecs[0], value },
      keepsPartition: false,
      isNeeded: false,
    });
    addNode(graph, { type: 'external', label: name, inputs: [[{ node: relay }]], sink, retries });
    if (sink.outbox.topics.length > 0) publish(graph, sink.outbox);
    return { ...flow, outlets: [] };
  });
}
