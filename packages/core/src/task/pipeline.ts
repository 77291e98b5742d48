import { ConfigError } from '../errors';
import type { Logger } from '../logger';
import { decoderOf } from '../records/decoder';
import { FlowRecord, type Input } from '../records/stream-record';
import type { PlannedStore, TaskState } from '../state/task-state';
import type { Clock } from '../time/clock';
import type { ExternalNode, GraphNode, SinkNode, SourceNode } from '../topology/graph';
import type { Part } from '../topology/plan';
import type { Codecs } from '../topology/topic';
import { isAsync, type Layout } from './layout';
import type { Stages } from './stages';
import { type Receive, Step } from './step';
import type { Tallies } from './tallies';

export type ReceiveInput = (input: Input) => void;

export interface PipelineSetting {
  readonly app: string;
  readonly part: Part;
  readonly stores: readonly PlannedStore[];
  readonly layout: Layout;
  readonly stages: Stages;
  readonly state: TaskState | undefined;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly tallies: Tallies;
  /** What writes a sink's records. It may throw. */
  readonly writerFor: (node: SinkNode | ExternalNode) => Receive;
  /** If given, it wraps what each step receives. */
  readonly watch?: (node: GraphNode, receive: Receive) => Receive;
  readonly onMisuse: (error: ConfigError) => void;
}

/** A part's nodes, wired together for one task. */
export class Pipeline {
  readonly steps: Step[] = [];
  private readonly receivers = new Map<GraphNode, Receive[]>();

  constructor(private readonly setting: PipelineSetting) {
    for (const node of setting.part.nodes) this.receivers.set(node, this.receiversOf(node));
    for (const step of this.steps) step.connect();
  }

  /** What decodes an input of the source and sends it on its way. */
  reader(node: SourceNode, codecs: Codecs<unknown, unknown>): ReceiveInput {
    const { stages } = this.setting;
    const next = this.outlet(node);
    // A codec that may have to fetch a schema must not be first called from inside a user's function.
    const decode = decoderOf(codecs, node.codecs.key.prepare !== undefined);
    return (input) => {
      let record;
      try {
        record = decode(input);
      } catch (error) {
        return stages.fail(node, error);
      }
      next(record);
    };
  }

  disconnect(): void {
    for (const step of this.steps) step.disconnect();
  }

  private receiversOf(node: GraphNode): Receive[] {
    const { app, layout, stages, state, clock, watch, onMisuse } = this.setting;
    if (node.type === 'sink' || node.type === 'external') {
      const write = this.setting.writerFor(node);
      const receive: Receive = (record) => {
        try {
          write(record);
        } catch (error) {
          stages.fail(node, error);
        }
      };
      return [receive];
    }
    if (node.type !== 'step') return [];
    const outlet = (side?: string): Receive => this.outlet(node, side);
    const keyCodec =
      this.setting.stores.find(({ definition }) => node.definition.stores.includes(definition))?.keyCodec ??
      node.keyCodec;
    const step = new Step(node, {
      keyCodec,
      stages,
      state,
      clock,
      tallies: this.setting.tallies,
      logger: this.setting.logger,
      isRepartitioned: this.setting.part.isRepartitioned,
      onMisuse,
      outlet,
      identity: [app, node.label],
      stage: layout.stageOf.get(node)!,
    });
    this.steps.push(step);
    return node.inputs.map((_, index) => watch?.(node, step.receiver(index)) ?? step.receiver(index));
  }

  private outlet(from: GraphNode, side?: string): Receive {
    const { part, layout, stages, onMisuse } = this.setting;
    const stage = layout.stageOf.get(from)! + (isAsync(from) ? 1 : 0);
    const targets = part.nodes.flatMap((node) =>
      node.inputs.flatMap((outlets, index) =>
        outlets
          .filter((outlet) => outlet.node === from && outlet.side === side)
          .map(() => this.across(layout.stageOf.get(node)! - stage, this.receivers.get(node)![index])),
      ),
    );
    const next: Receive =
      targets.length === 1
        ? targets[0]
        : (record) => {
            for (const target of targets) if (!stages.failure) target(record);
          };
    return (record) => {
      if (stages.stage === stage && record instanceof FlowRecord) {
        if (!stages.failure) next(record);
      } else {
        onMisuse(
          new ConfigError(
            `Step "${from.label}" emitted something other than a record, or emitted it later than its input. ` +
              'Use record.withValue(), and perRecord() or context.defer() for what takes time.',
          ),
        );
      }
    };
  }

  private across(stageCount: number, receive: Receive): Receive {
    if (stageCount === 0) return receive;
    const next = this.across(stageCount - 1, receive);
    return (record) => this.setting.stages.carry(record, next);
  }
}
