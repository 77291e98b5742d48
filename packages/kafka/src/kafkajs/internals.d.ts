// The parts of kafkajs 2.2.4 that it does not publish. Its version is pinned, and only this folder imports them.

declare module 'kafkajs/src/network/connection.js' {
  import type { ISocketFactory, Logger } from 'kafkajs';
  import type { Socket } from 'node:net';

  interface RequestQueue {
    push(request: {
      entry: { correlationId: number; resolve(answer: { payload: Buffer }): void; reject(error: unknown): void };
      expectResponse: boolean;
      sendRequest(): void;
    }): void;
    fulfillRequest(answer: { correlationId: number; size: number; payload: Buffer }): void;
    rejectAll(error: unknown): void;
    scheduleCheckPendingRequests(): void;
  }

  export default class Connection {
    constructor(options: { host: string; port: number; logger: Logger } & Record<string, unknown>);
    readonly broker: string;
    protected socketFactory: ISocketFactory;
    protected readonly socket?: Socket;
    protected readonly requestQueue: RequestQueue;
    protected readonly sessionLifetime: { toNumber(): number };
    protected reauthenticationThreshold: number;
    protected logDebug: (message: string, fields?: Record<string, unknown>) => void;
    protected connect(): Promise<unknown>;
    protected disconnect(): Promise<unknown>;
    protected isConnected(): boolean;
    protected isAuthenticated(): boolean;
    protected authenticate(): Promise<void>;
    protected setVersions(versions: Record<number, { minVersion: number; maxVersion: number }>): void;
    protected setSupportAuthenticationProtocol(isSupported: boolean): void;
    protected send(protocol: unknown): Promise<{ authBytes?: Buffer }>;
    protected nextCorrelationId(): number;
    protected processData(chunk: Buffer): void;
    protected rejectRequests(error: unknown): void;
  }
}

declare module 'kafkajs/src/network/socketFactory.js' {
  import type { ISocketFactory } from 'kafkajs';

  export default function defaultSocketFactory(): ISocketFactory;
}

declare module 'kafkajs/src/loggers/index.js' {
  import type { logCreator, Logger } from 'kafkajs';

  const loggers: {
    LEVELS: Record<'NOTHING' | 'INFO' | 'DEBUG', number>;
    createLogger(options: { level: number; logCreator: logCreator }): Logger;
  };
  export default loggers;
}

declare module 'kafkajs/src/loggers/console.js' {
  import type { logCreator } from 'kafkajs';

  const consoleLogCreator: logCreator;
  export default consoleLogCreator;
}
