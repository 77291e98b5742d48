import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { freePort, LOOPBACK } from './ports';

export const ApiKey = {
  Produce: 0,
  Fetch: 1,
  ListOffsets: 2,
  Metadata: 3,
  OffsetCommit: 8,
  OffsetFetch: 9,
  FindCoordinator: 10,
  JoinGroup: 11,
  Heartbeat: 12,
  LeaveGroup: 13,
  SyncGroup: 14,
  InitProducerId: 22,
  AddPartitionsToTxn: 24,
  AddOffsetsToTxn: 25,
  EndTxn: 26,
  TxnOffsetCommit: 28,
} as const;

/**
 * What becomes of the request whose connection is cut. `drop-request`: the broker never gets it. `lose-reply`: the
 * broker acts on it, and then the client is cut off. `deliverAfter`: the client is cut off at once, and the broker gets
 * the request after so many milliseconds, or when the promise resolves.
 */
export type Cut = 'drop-request' | 'lose-reply' | { readonly deliverAfter: number | Promise<unknown> };

interface PlannedCut {
  readonly apiKey: number;
  readonly cut: Cut;
  readonly onCut: () => void;
  readonly onSettled: () => void;
}

export interface CutProgress {
  /** Resolves when the client has lost its connection. */
  readonly happened: Promise<void>;
  /** Resolves when the broker has answered the request, or never will. */
  readonly settled: Promise<void>;
}

/** Forwards Kafka's plain-text protocol on the loopback address, and cuts connections on demand. */
export class FaultProxy {
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private planned: PlannedCut[] = [];

  /** Opens a port that leads to a broker's. */
  async listen(brokerPort: number): Promise<number> {
    const port = await freePort();
    const server = createServer({ noDelay: true }, (client) => this.forward(client, brokerPort));
    this.servers.push(server.unref());
    await once(server.listen(port, LOOPBACK), 'listening');
    return port;
  }

  /** Cuts the connection that carries the next such request, to any broker. Each call is good for one cut. */
  cutNext(apiKey: number, cut: Cut): CutProgress {
    let onCut!: () => void;
    let onSettled!: () => void;
    const happened = new Promise<void>((resolve) => (onCut = resolve));
    const settled = new Promise<void>((resolve) => (onSettled = resolve));
    this.planned.push({ apiKey, cut, onCut, onSettled });
    return { happened, settled };
  }

  /** Forgets the cuts that have not happened. */
  reset(): void {
    this.planned = [];
  }

  cutAllConnections(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  async close(): Promise<void> {
    const closed = this.servers.splice(0).map((server) => once(server.close(), 'close'));
    this.cutAllConnections();
    await Promise.all(closed);
  }

  private forward(client: Socket, brokerPort: number): void {
    const broker = connect({ host: LOOPBACK, port: brokerPort, noDelay: true });
    let victim: { correlationId: number; plan: PlannedCut } | undefined;
    for (const socket of [client, broker]) {
      this.sockets.add(socket);
      socket.on('error', () => socket.destroy()).on('close', () => this.sockets.delete(socket));
    }
    client.on('close', () => victim ?? broker.end());
    broker.on('close', () => {
      client.end();
      victim?.plan.onCut();
      victim?.plan.onSettled();
    });

    onFrames(broker, (reply) => {
      if (reply.readInt32BE(4) === victim?.correlationId) broker.destroy();
      else if (client.writable) client.write(reply);
    });
    onFrames(client, (request) => {
      if (victim) return;
      const plan = this.takePlan(request.readInt16BE(4));
      if (!plan) return void broker.write(request);

      victim = { correlationId: request.readInt32BE(8), plan };
      if (plan.cut === 'drop-request') return void broker.destroy();
      if (plan.cut === 'lose-reply') return void broker.write(request);

      client.destroy();
      plan.onCut();
      const { deliverAfter } = plan.cut;
      const deliver = (): void => void broker.write(request);
      if (typeof deliverAfter === 'number') setTimeout(deliver, deliverAfter).unref();
      else void deliverAfter.then(deliver);
    });
  }

  private takePlan(apiKey: number): PlannedCut | undefined {
    const index = this.planned.findIndex((plan) => plan.apiKey === apiKey);
    return index < 0 ? undefined : this.planned.splice(index, 1)[0];
  }
}

/** Each frame starts with its length. A request goes on with API key, version and correlation id; a reply with the id. */
function onFrames(socket: Socket, onFrame: (frame: Buffer) => void): void {
  let chunks: Buffer[] = [];
  let buffered = 0;
  let needed = 4;
  socket.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    buffered += chunk.length;
    if (buffered < needed) return;
    let rest = Buffer.concat(chunks);
    for (;;) {
      needed = rest.length < 4 ? 4 : 4 + rest.readUInt32BE(0);
      if (rest.length < needed) break;
      onFrame(rest.subarray(0, needed));
      rest = rest.subarray(needed);
    }
    chunks = [rest];
    buffered = rest.length;
  });
}
