import { LogError } from '@rxactly/core/log/index';
import { type Address, seedsOf, type Settings } from '../kafkajs/settings';
import { closedError, ConnectionError, TransientError } from '../protocol/errors';
import { type Api, Metadata, type MetadataResponse, NO_TOPIC_ID } from '../protocol/messages';
import { Broker } from './broker';
import { Retrier } from './retry';

/** How long a broker may wait for its replicas before it answers that they are late. */
const BROKER_WAIT_MS = 5000;

/** The brokers, and the questions that any of them can answer. */
export class Cluster {
  isClosed = false;
  readonly retrier: Retrier;
  readonly brokerWaitMs: number;
  private readonly byAddress = new Map<string, Broker>();
  private nodes = new Map<number, Broker>();
  private favourite: Broker | undefined;
  private id: string | undefined;
  private isDoubted = false;

  constructor(readonly settings: Settings) {
    this.retrier = new Retrier(settings.retry);
    this.brokerWaitMs = Math.min(BROKER_WAIT_MS, Math.ceil(settings.requestTimeout / 2));
  }

  get brokers(): Broker[] {
    return [...this.nodes.values()];
  }

  node(id: number): Broker | undefined {
    return this.nodes.get(id);
  }

  brokerAt(address: Address): Broker {
    if (this.isClosed) throw closedError();
    const key = `${address.host}:${address.port}`;
    if (!this.byAddress.has(key)) this.byAddress.set(key, new Broker(address, this.settings));
    return this.byAddress.get(key)!;
  }

  /** Tries each broker once, beginning with the last one that answered, and then the configured ones. */
  async askAny<Request, Response>(api: Api<Request, Response>, body: Request): Promise<Response> {
    const failures: ConnectionError[] = [];
    const tried = new Set<Broker>();
    for await (const broker of this.candidates()) {
      if (tried.has(broker)) continue;
      tried.add(broker);
      try {
        const response = await broker.send(api, body);
        this.favourite = broker;
        return response;
      } catch (error) {
        if (!(error instanceof ConnectionError)) throw error;
        failures.push(error);
      }
    }
    throw new ConnectionError(failures.map(({ message }) => message).join(' '), false, failures[0].cause);
  }

  /** A broker that is cut off from the others keeps giving old answers, so the next question goes to another. */
  doubtLastAnswer(): void {
    this.isDoubted = true;
  }

  /** Of these topics, or of all. One attempt. */
  async metadata(names: readonly string[] | undefined, from?: Broker): Promise<MetadataResponse> {
    const request = {
      topics: names ? names.map((name) => ({ id: NO_TOPIC_ID, name })) : null,
      autoCreate: false,
      withClusterOperations: false,
      withTopicOperations: false,
    };
    const response = await (from ? from.send(Metadata, request) : this.askAny(Metadata, request));
    if (response.brokers.length === 0) throw new TransientError('unavailable', 'The Kafka cluster is still starting.');
    if ((this.id ??= response.clusterId) !== response.clusterId) {
      throw new LogError(
        'unusable',
        `A broker belongs to the cluster "${response.clusterId}", but this app was working with "${this.id}". ` +
          'Check that kafka.brokers names one cluster, and restart the app if that was replaced.',
      );
    }
    this.nodes = new Map(response.brokers.map((node) => [node.nodeId, this.brokerAt(node)]));
    return response;
  }

  close(): void {
    this.isClosed = true;
    this.retrier.close();
    for (const broker of this.byAddress.values()) broker.close();
  }

  private async *candidates(): AsyncGenerator<Broker> {
    const { brokers, favourite } = this;
    const first = (favourite ? brokers.indexOf(favourite) : -1) + Number(this.isDoubted);
    this.isDoubted = false;
    const inTurn = [...brokers.slice(Math.max(first, 0)), ...brokers.slice(0, Math.max(first, 0))];
    yield* inTurn.sort((a, b) => Number(a.isSuspect) - Number(b.isSuspect));
    for (const seed of await seedsOf(this.settings)) yield this.brokerAt(seed);
  }
}
