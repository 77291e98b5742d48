import { bytes } from '../codecs/bytes';
import { nullable } from '../codecs/nullable';
import { ConfigError, OutageError } from '../errors';
import { checkName } from '../options';
import { flowOf, type StreamRecord } from '../records/stream-record';
import { addNode, type Graph } from '../topology/graph';
import type { Topic } from '../topology/topic';
import type { Outbox } from './external';

/** Says where a record of an outbox goes. It lives only within the relay's task. */
export const TOPIC_HEADER = 'rxactly.outbox.topic';

const RAW = { key: bytes(), value: nullable(bytes()) };

export const outboxTopic = (app: string, name: string): string => `${app}.${name}.outbox`;

/**
 * Adds the relay of an outbox. It is assigned, fenced and committed as the reader of an internal topic with one
 * partition, which stays empty: its records come from the database.
 */
export function publish(graph: Graph, outbox: Outbox): void {
  if (typeof outbox?.read !== 'function') throw new ConfigError('publish() needs an outbox, as made by db.outbox().');
  const topics = checkName('An internal topic', outboxTopic(graph.name, outbox.name));
  if (graph.nodes.some((node) => node.type === 'source' && node.topics === topics))
    throw new ConfigError(`Two outboxes or sinks of "${graph.name}" are named "${outbox.name}".`);

  const targets = new Map(outbox.topics.map(({ name, partitioner }) => [name, { name, partitioner, ...RAW }]));
  const to = (_: unknown, record: StreamRecord<unknown, unknown>): Topic => {
    const name = flowOf(record).input.readHeaders().get(TOPIC_HEADER)!;
    // Not an error: in a rolling deploy, a newer service may add such records before the relay is replaced.
    if (!targets.has(name))
      throw new OutageError(`The record is for topic "${name}". Add that to the topics of "${outbox.name}".`);
    return targets.get(name)!;
  };
  // A dead letter could not be sent back to a topic that nobody reads, so a record that Kafka refuses stops the app.
  const unguarded = { ...graph, onError: undefined };
  const codecs = { ...RAW, value: { ...RAW.value, staleHeaders: [TOPIC_HEADER] } };
  const node = addNode(unguarded, {
    type: 'source',
    label: `outbox ${outbox.name}`,
    inputs: [],
    topics,
    codecs,
    outbox,
  });
  addNode(unguarded, { type: 'sink', label: `publish ${outbox.name}`, inputs: [[{ node }]], to });
}
