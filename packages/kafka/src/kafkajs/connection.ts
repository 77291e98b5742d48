import { messageOf } from '@rxactly/core/errors';
import { LogError } from '@rxactly/core/log/index';
import type { ISocketFactoryArgs } from 'kafkajs';
import KafkajsConnection from 'kafkajs/src/network/connection.js';
import defaultSocketFactory from 'kafkajs/src/network/socketFactory.js';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionError } from '../protocol/errors';
import { FrameSplitter } from '../protocol/frame-splitter';
import { type Api, ApiVersions, REQUIRED_APIS } from '../protocol/messages';
import {
  byteLengthOf,
  classicString,
  classicStruct,
  int16,
  int32,
  MessageReader,
  MessageWriter,
  struct,
} from '../protocol/schema';
import { adviceOnRefusal, explainFailure } from './advice';
import type { Address, Settings } from './settings';

const requestHeader = classicStruct({
  size: int32,
  key: int16,
  version: int16,
  correlationId: int32,
  clientId: classicString,
});
/** What a flexible version adds to both headers. */
const headerTags = struct({});
const KEEP_ALIVE_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** A broker refuses a login that comes within a second of the last one on its connection. */
const LOGIN_PAUSE_MS = 1050;
/** What kafkajs puts before the bytes of a SASL answer. */
const LENGTH_BYTES = 4;

/**
 * A kafkajs connection, for its sockets, TLS and SASL. Our requests bypass its encoder and decoder, which copy each
 * message several times. It carries one request at a time, and once it has failed it is never opened again.
 */
export class Connection extends KafkajsConnection {
  private failure: unknown;
  private refusal: unknown;
  private loggedInAt = -Infinity;
  /** A broker enforces a quota by not reading from the connection for a while. */
  private throttledUntil = 0;
  private apis: readonly { key: number; min: number; max: number }[] = [];
  private readonly splitter = new FrameSplitter((frame) =>
    this.requestQueue.fulfillRequest({
      correlationId: frame.readInt32BE(0),
      size: frame.length,
      payload: frame.subarray(4),
    }),
  );

  constructor(
    address: Address,
    private readonly settings: Settings,
    private readonly onDrop: () => void,
  ) {
    // kafkajs would look for timeouts ten times a second, and blame a broker for a pause of this process.
    super({ ...settings, host: address.host, port: address.port, enforceRequestTimeout: false });
    this.socketFactory =
      settings.socketFactory ?? (settings.ssl ? defaultSocketFactory() : (to) => this.plainSocket(to));
    // It re-arms a 1 ms timer for ever, for a queue of waiting requests that stays empty here.
    this.requestQueue.scheduleCheckPendingRequests = () => {};
    // It would log a SCRAM exchange's salt and signature, against which a password can be guessed.
    const { logDebug } = this;
    this.logDebug = (message, { data, payload, ...rest } = {}) => logDebug(message, rest);
  }

  speaks({ key, version }: Api): boolean {
    return this.apis.some((api) => api.key === key && api.min <= version && version <= api.max);
  }

  /** Connects and logs in, as far as that is needed. */
  async prepare(): Promise<void> {
    try {
      if (!this.isConnected()) await this.open();
      if (this.settings.sasl && !this.isAuthenticated()) await this.logIn();
    } catch (error) {
      this.drop(error);
      if (error instanceof LogError && error.kind !== 'unexpected') throw error;
      throw new ConnectionError(
        `Could not connect to Kafka at ${this.broker}: ${explainFailure(this.failure, this.settings)}`,
        false,
        error,
      );
    }
  }

  async request<Request, Response>(api: Api<Request, Response>, body: Request, timeoutMs: number): Promise<Response> {
    const correlationId = this.nextCorrelationId();
    const pieces = this.encode(api, body, correlationId);
    const wasSent = !this.failure;
    try {
      const throttledMs = Math.max(0, Math.ceil(this.throttledUntil - performance.now()));
      const response = await this.within(timeoutMs + throttledMs, this.exchange(api, pieces, correlationId));
      const { throttleMs = 0 } = response as { throttleMs?: number };
      if (throttleMs > 0) this.throttledUntil = performance.now() + throttleMs;
      return response;
    } catch (error) {
      this.drop(error);
      if (error instanceof LogError && error.kind !== 'unexpected') throw error;
      const hint = this.settings.sasl || api.name !== 'Metadata' ? '' : ' If the broker needs a login, set "sasl".';
      throw new ConnectionError(
        `Kafka at ${this.broker} did not answer ${api.name}: ${messageOf(error)}.${hint}`,
        wasSent,
        error,
      );
    }
  }

  /** Closes the socket at once, and rejects what waits on it. */
  drop(reason: unknown): void {
    if (this.failure) return;
    this.failure = reason;
    this.requestQueue.rejectAll(reason);
    // Only an error makes kafkajs give up on a socket that is still connecting.
    this.socket?.destroy(this.isConnected() ? undefined : new Error(messageOf(reason)));
    this.onDrop();
  }

  private async open(): Promise<void> {
    await this.connect();
    this.socket?.setNoDelay?.(true);
    this.socket?.once('close', () => void this.disconnect());
    const correlationId = this.nextCorrelationId();
    const asking = this.exchange(ApiVersions, this.encode(ApiVersions, {}, correlationId), correlationId);
    this.apis = (await this.within(this.settings.connectionTimeout, asking)).apis;
    const missing = REQUIRED_APIS.find((api) => !this.speaks(api));
    if (missing) {
      throw new LogError(
        'unusable',
        `The broker at ${this.broker} does not speak version ${missing.version} of ${missing.name}. ` +
          'Exactly-once processing with rxactly needs a broker of Kafka 2.8 or later.',
      );
    }
    this.setVersions(
      Object.fromEntries(this.apis.map(({ key, min, max }) => [key, { minVersion: min, maxVersion: max }])),
    );
    this.setSupportAuthenticationProtocol(true);
  }

  /** Reads straight into the frames, which halves the memory that a backlog churns through. */
  private plainSocket({ host, port, onConnect }: ISocketFactoryArgs): Socket {
    const onread = {
      buffer: (): Buffer => this.splitter.nextBuffer(),
      callback: (count: number): boolean => {
        this.orDrop(() => this.splitter.received(count));
        return true;
      },
    };
    return connect({ host, port, onread, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, onConnect);
  }

  private orDrop(read: () => void): void {
    try {
      read();
    } catch (error) {
      this.drop(error);
    }
  }

  private async logIn(): Promise<void> {
    const pauseMs = this.loggedInAt + LOGIN_PAUSE_MS - performance.now();
    if (pauseMs > 0) await sleep(pauseMs);
    let giveUp!: () => void;
    // A provider that waits for a token has no request that dropping the connection would reject.
    const dropped = new Promise<never>((_, reject) =>
      this.socket?.once('close', (giveUp = () => reject(this.failure))),
    );
    try {
      await this.within(this.settings.authenticationTimeout, Promise.race([this.authenticate(), dropped]));
      this.loggedInAt = performance.now();
      // A session shorter than the threshold, as with a token near its end, would need a login for every request.
      const halfSession = Math.floor(this.sessionLifetime.toNumber() / 2);
      this.reauthenticationThreshold = Math.min(this.settings.reauthenticationThreshold, halfSession);
    } catch (error) {
      // kafkajs reports a lost socket or a token service that is down just as it does a wrong password.
      if (!this.refusal) throw this.failure ?? error;
      const message = `Kafka at ${this.broker} refused the login. ${adviceOnRefusal(this.refusal, this.settings)}: ${messageOf(error)}`;
      throw new LogError('denied', message, { cause: error });
    } finally {
      this.socket?.off('close', giveUp);
    }
  }

  private encode<Request>(api: Api<Request>, body: Request, correlationId: number): Buffer[] {
    const out = new MessageWriter(1024);
    requestHeader.write(out, {
      size: 0,
      key: api.key,
      version: api.version,
      correlationId,
      clientId: this.settings.clientId,
    });
    if (api.key !== ApiVersions.key) headerTags.write(out, {});
    api.request.write(out, body);
    const pieces = out.pieces();
    pieces[0].writeInt32BE(byteLengthOf(pieces) - 4);
    return pieces;
  }

  private async exchange<Response>(
    api: Api<never, Response>,
    pieces: Buffer[],
    correlationId: number,
  ): Promise<Response> {
    const { socket } = this;
    if (this.failure || !socket) throw this.failure;
    const sendRequest = (): void => {
      socket.cork();
      for (const piece of pieces) socket.write(piece);
      socket.uncork();
    };
    const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) =>
      this.requestQueue.push({ entry: { correlationId, resolve, reject }, expectResponse: true, sendRequest }),
    );
    const input = new MessageReader(payload);
    if (api.key !== ApiVersions.key) headerTags.read(input);
    return api.response.read(input);
  }

  private async within<T>(timeoutMs: number, work: Promise<T>): Promise<T> {
    let lastChance: NodeJS.Timeout | undefined;
    const expire = (): void => this.drop(new Error(`no answer within ${timeoutMs} ms`));
    // After a pause of this process, timers run before the answer that is waiting in the socket is read.
    const timer = setTimeout(() => (lastChance = setTimeout(expire, 50)), Math.min(timeoutMs, LONGEST_TIMER_MS));
    try {
      return await work;
    } finally {
      clearTimeout(timer);
      clearTimeout(lastChance);
    }
  }

  /** Only kafkajs's SASL exchange comes this way. */
  protected override async send(protocol: unknown): Promise<{ authBytes?: Buffer }> {
    if (this.failure) throw this.failure;
    const answer = await super.send(protocol).catch((error: unknown) => {
      if (error instanceof Error && error.name === 'KafkaJSProtocolError') this.refusal = error;
      throw error;
    });
    // A token is turned down by a challenge that holds the reason (RFC 7628). kafkajs takes that for success.
    const challenge = answer.authBytes?.toString('utf8', LENGTH_BYTES);
    if (challenge && this.settings.sasl?.mechanism.toUpperCase() === 'OAUTHBEARER')
      throw (this.refusal = new Error(challenge));
    return answer;
  }

  protected override processData(chunk: Buffer): void {
    this.orDrop(() => this.splitter.push(chunk));
  }

  protected override rejectRequests(error: unknown): void {
    this.drop(error);
  }

  protected override async disconnect(): Promise<void> {
    this.drop(Object.assign(new Error('the connection was closed'), { code: 'ECONNRESET' }));
  }
}
