import { isInternalTopic } from '@rxactly/core/runtime/topic-map';
import type { GraphNode, SourceNode } from '@rxactly/core/topology/graph';
import type { Plan } from '@rxactly/core/topology/plan';
import type { Topic } from '@rxactly/core/topology/topic';
import type { AppFile } from '../app-file';

/** The topics of a file whose codecs are known: those that it exports, and those that its topologies use. */
export class KnownTopics {
  private readonly plans: readonly Plan[];
  private readonly sources: readonly SourceNode[];
  private readonly globals: readonly Topic[];
  private readonly named: readonly Topic[];

  constructor({ topologies, topics }: AppFile) {
    this.plans = topologies.map((topology) => topology.plan());
    const nodes = this.plans.flatMap(({ parts }) => parts.flatMap((part) => part.nodes));
    this.sources = nodes.filter((node) => node.type === 'source');
    this.globals = this.plans.flatMap(({ parts }) => parts.flatMap((part) => part.globals.map(({ topic }) => topic)));
    const letters = nodes.flatMap((node) => node.onError?.topics ?? []);
    this.named = [
      ...this.sources.flatMap(({ topics, codecs }) => (typeof topics === 'string' ? { ...codecs, name: topics } : [])),
      ...nodes.flatMap((node) => (node.type === 'sink' && typeof node.to !== 'function' ? node.to : [])),
      ...nodes.flatMap(
        (node) => (node.type === 'source' && node.outbox?.topics.filter((one) => !letters.includes(one))) || [],
      ),
      ...this.globals,
      ...topics,
    ];
  }

  /** Without the internal ones. */
  get names(): string[] {
    return [...new Set(this.named.map(({ name }) => name))].filter((name) => !this.isInternal(name));
  }

  find(name: string): Topic | undefined {
    const named = this.named.find((topic) => topic.name === name);
    const codecs = named ?? (this.isInternal(name) ? undefined : this.readersOf(name)[0]?.codecs);
    return codecs && { ...codecs, name };
  }

  isRead(name: string): boolean {
    return this.readersOf(name).length > 0 || this.globals.some((topic) => topic.name === name);
  }

  isInternal(name: string): boolean {
    return this.plans.some((plan) => isInternalTopic(plan.name, name));
  }

  /** A step that works by the keys which records have in this topic. */
  keyedStepAfter(name: string): string | undefined {
    const reached = new Set<GraphNode>(this.readersOf(name));
    for (const node of new Set(this.plans.flatMap(({ parts }) => parts.flatMap((part) => part.nodes)))) {
      if (node.type === 'step' && node.definition.globals?.some(({ topic }) => topic.name === name)) return node.label;
      if (node.type !== 'step' || !node.inputs.flat().some((outlet) => reached.has(outlet.node))) continue;
      if (node.definition.keyed) return node.label;
      if (node.definition.kind !== 'keyBy') reached.add(node);
    }
    return undefined;
  }

  private readersOf(name: string): SourceNode[] {
    return this.sources.filter(({ topics }) => (typeof topics === 'string' ? topics === name : topics.test(name)));
  }
}
