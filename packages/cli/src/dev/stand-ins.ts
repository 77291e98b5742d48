import type {
  ExternalSink,
  Outbox,
  OutboxRecord,
  RelayIdentity,
  StoredPosition,
} from '@rxactly/core/external/external';
import { partitionKey } from '@rxactly/core/group/protocol';
import type { StreamRecord } from '@rxactly/core/records/stream-record';
import type { Topology } from '@rxactly/core/topology/topology';

/** What a sink's handler would have been given. */
export interface Received {
  readonly sink: string;
  readonly record: StreamRecord<unknown, unknown>;
}

/**
 * Keeps a trial away from the user's databases. There it would write rows, move the real app's positions, and take
 * records out of an outbox that then never reach Kafka.
 */
export class StandIns {
  readonly received: Received[] = [];
  /** The dead letters of the steps before a sink. */
  readonly letters: OutboxRecord[] = [];
  private readonly positions = new Map<string, StoredPosition>();

  around(topology: Topology<unknown>): Topology<unknown> {
    const plan: Topology<unknown>['plan'] = (deps) => {
      // Each call builds a new one, so nothing else sees these changes.
      const built = topology.plan(deps);
      for (const part of built.parts) {
        if (part.sink) Object.assign(part.sink, { sink: this.sinkFor(part.sink.sink) });
        if (part.outbox) Object.assign(part, { outbox: emptyOutbox(part.outbox) });
      }
      return built;
    };
    return { name: topology.name, plan };
  }

  private sinkFor({ system, name, batchSize, outbox }: ExternalSink): ExternalSink {
    const { positions } = this;
    return {
      ...{ system, name, batchSize, outbox: emptyOutbox(outbox) },
      reset: () => Promise.resolve(),
      positions: () => Promise.resolve([...positions.values()]),
      claim(_owner, starts) {
        for (const start of starts) if (!positions.has(partitionKey(start))) positions.set(partitionKey(start), start);
        return Promise.resolve(starts.map((start) => positions.get(partitionKey(start))!.offset));
      },
      write: ({ from, to, records, letters }) => {
        from.forEach((position, index) => positions.set(partitionKey(position), { ...position, offset: to[index] }));
        for (const record of records) this.received.push({ sink: name, record });
        for (const letter of letters) this.letters.push(letter);
        return Promise.resolve('written');
      },
    };
  }
}

function emptyOutbox({ system, name, topics }: Outbox): Outbox {
  const range = { start: 0, end: 0 };
  return {
    ...{ system, name, topics, pollMs: 60_000 },
    reset: () => Promise.resolve(),
    open: (relay: RelayIdentity) => Promise.resolve({ ...range, relay }),
    read: () => Promise.resolve({ ...range, records: [] }),
    remove: () => Promise.resolve(),
    isEmpty: () => Promise.resolve(true),
  };
}
