import { Connection } from '../kafkajs/connection';
import type { Address, Settings } from '../kafkajs/settings';
import { closedError, ConnectionError } from '../protocol/errors';
import type { Api, Lane } from '../protocol/messages';

/** Any number of queries may be asked at once. The other lanes are bounded by what uses them. */
const MOST_QUERIES = 4;

/**
 * The connections to one address. A broker answers a connection's requests in turn, so each request gets an idle
 * connection of its lane, or a new one, and never waits behind a slow one.
 */
export class Broker {
  /** Its last request got no answer. */
  isSuspect = false;
  private readonly all = new Set<Connection>();
  private readonly idle = new Map<Lane, Connection[]>();
  private readonly waitingQueries: (() => void)[] = [];
  private queries = 0;
  private isClosed = false;

  constructor(
    private readonly address: Address,
    private readonly settings: Settings,
  ) {}

  send<Request, Response>(
    api: Api<Request, Response>,
    body: Request,
    timeoutMs = this.settings.requestTimeout,
  ): Promise<Response> {
    return this.use(api.lane, (connection) => connection.request(api, body, timeoutMs));
  }

  async use<T>(lane: Lane, work: (connection: Connection) => Promise<T>): Promise<T> {
    if (lane === 'query' && ++this.queries > MOST_QUERIES)
      await new Promise<void>((go) => this.waitingQueries.push(go));
    let connection;
    try {
      if (this.isClosed) throw closedError();
      connection = this.take(lane);
      await connection.prepare();
      const result = await work(connection);
      this.isSuspect = false;
      return result;
    } catch (error) {
      this.isSuspect = error instanceof ConnectionError;
      // What cut this connection may have cut the idle ones unnoticed, and each would cost a timeout to find out.
      if (this.isSuspect) for (const other of this.idleIn(lane).splice(0)) other.drop(error);
      throw this.isClosed ? closedError() : error;
    } finally {
      if (connection && this.all.has(connection)) this.idleIn(lane).push(connection);
      if (lane === 'query' && --this.queries >= MOST_QUERIES) this.waitingQueries.shift()?.();
    }
  }

  close(): void {
    this.isClosed = true;
    for (const connection of this.all) connection.drop(closedError());
  }

  private take(lane: Lane): Connection {
    for (let idle; (idle = this.idleIn(lane).pop());) if (this.all.has(idle)) return idle;
    const connection: Connection = new Connection(this.address, this.settings, () => this.all.delete(connection));
    this.all.add(connection);
    return connection;
  }

  private idleIn(lane: Lane): Connection[] {
    if (!this.idle.has(lane)) this.idle.set(lane, []);
    return this.idle.get(lane)!;
  }
}
