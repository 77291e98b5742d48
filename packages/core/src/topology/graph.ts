import type { Codec } from '../codecs/codec';
import type { ExternalSink, Outbox } from '../external/external';
import type { AnyOperatorDefinition } from '../operators/define-operator';
import type { ErrorPolicy, Retries } from '../policies/error-policy';
import type { StreamRecord } from '../records/stream-record';
import type { StoreDefinition } from '../state/store';
import type { Codecs, Topic } from './topic';

/** A topology as plain data. Nodes come in the order of their making, so each follows all that feed it. */
export interface Graph {
  readonly name: string;
  readonly nodes: GraphNode[];
  /** The policy of the nodes that are made next. */
  onError: ErrorPolicy | undefined;
}

export type GraphNode = SourceNode | StepNode | RelayNode | SinkNode | ExternalNode;

/** Where records leave a node: its main way out, or a named side. */
export interface Outlet {
  readonly node: GraphNode;
  readonly side?: string;
}

interface Node {
  /** Unique in the topology. Errors name it. */
  readonly label: string;
  /** For each of the node's inputs, the outlets that are merged into it. */
  readonly inputs: readonly (readonly Outlet[])[];
  readonly onError: ErrorPolicy | undefined;
}

export interface SourceNode extends Node {
  readonly type: 'source';
  readonly topics: string | RegExp;
  /** If given, the records come from there, and the topic only makes a task of it. */
  readonly outbox?: Outbox;
  /** It is a table's, so it is read from its beginning. */
  readonly isWhole?: boolean;
  /** For an internal topic: what this part writes finds its way back into it. */
  isLoop?: boolean;
  /** For an internal topic that is read as one lane per writing task: where their progress is kept. */
  lanes?: StoreDefinition<readonly number[]>;
  readonly codecs: Codecs<unknown, unknown>;
}

export interface StepNode extends Node {
  readonly type: 'step';
  readonly definition: AnyOperatorDefinition;
  readonly keyCodec: Codec<unknown>;
}

/** A way through an internal topic. Until it is needed, records just pass. */
export interface RelayNode extends Node {
  readonly type: 'relay';
  readonly name: string | undefined;
  readonly codecs: Codecs<unknown, unknown>;
  /** Keeps each record's partition number, in place of going by its key. */
  readonly keepsPartition: boolean;
  isNeeded: boolean;
}

export interface SinkNode extends Node {
  readonly type: 'sink';
  readonly to: Topic | ((value: unknown, record: StreamRecord<unknown, unknown>) => Topic);
  readonly keepsPartition?: boolean;
  /** Its topic is read in lanes, so each record says which task wrote it. */
  marksLane?: boolean;
}

/** A sink in a database. It follows a relay, which is needed unless the sink has its input to itself. */
export interface ExternalNode extends Node {
  readonly type: 'external';
  readonly sink: ExternalSink;
  /** Those of its error policy, which the sink sees to by itself. */
  readonly retries: Retries | undefined;
}

type Draft<N> = N extends GraphNode ? Omit<N, 'onError'> : never;

/** Adds a node, numbering its label if another has it. */
export function addNode<D extends Draft<GraphNode>>(graph: Graph, draft: D): D & Node {
  let { label } = draft;
  for (let number = 2; graph.nodes.some((node) => node.label === label); number++) label = `${draft.label} #${number}`;
  const node = { ...draft, label, onError: graph.onError };
  graph.nodes.push(node);
  return node as D & Node;
}
