import { unescape } from 'node:querystring';
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import { ConfigError, OutageError } from '@rxactly/core/errors';
import { type Duration, toMillis } from '@rxactly/core/time/duration';

type ClientOptions = ConstructorParameters<typeof SchemaRegistry>[0];
type Middleware = NonNullable<ClientOptions['middlewares']>[number];

/** `host`, `auth`, `agent`, `clientId` and `middlewares` are those of @kafkajs/confluent-schema-registry. */
export interface RegistryConnection extends Omit<ClientOptions, 'retry'> {
  /** How long one request may take before it counts as an outage. Default: 10 seconds. */
  readonly timeout?: Duration;
}

type Response = Awaited<ReturnType<NonNullable<ReturnType<Middleware>['response']>>>;
type Call = (request: { path: string; body?: object; signal: AbortSignal }) => Promise<Response>;

/** The part of the client under its public methods. */
interface Api {
  readonly Subject: { all: Call; registered: Call };
  readonly _manifest: { middleware: Middleware[] };
}

const failedResponses = new WeakMap<AbortSignal, Response>();

/** The client turns a reset socket into "status 400", drops the registry's error code, and crashes on a `null` body. */
const keepFailedResponse: Middleware = () => ({
  response: (next) =>
    next().catch((response: Response) => {
      failedResponses.set(response.request().signal()!, response);
      throw response.enhance({ rawData: '{}' });
    }),
});

/** Sorts every answer into a result, "not found", an outage or a deployment error. */
export class RegistryHttp {
  /** Without credentials. */
  readonly address: string;
  private readonly calls: Api['Subject'];
  private readonly timeout: number;
  private hasAnswered = false;

  constructor({ host, auth, agent, clientId, middlewares, timeout = 10_000 }: RegistryConnection) {
    const url = URL.canParse(host) ? new URL(host) : undefined;
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
      throw new ConfigError("The Schema Registry's host must be a URL that starts with http:// or https://.");
    }
    this.address = url.origin + url.pathname.replace(/\/+$/, '');
    this.timeout = toMillis(timeout, "The Schema Registry's timeout");
    const [username, password] = [url.username, url.password].map((part) => unescape(part));
    const client = new SchemaRegistry({
      host: this.address,
      auth: auth ?? (username ? { username, password } : undefined),
      agent,
      clientId,
      middlewares,
    });
    // Its public methods rewrite a subject's compatibility, and know neither GUIDs nor look-ups with references.
    const api = client['api'] as Api;
    api._manifest.middleware.unshift(keepFailedResponse);
    this.calls = api.Subject;
  }

  /** A GET, or with a body a POST. Undefined if the registry says that there is no such thing. */
  async request<T>(path: string, isExpected: (answer: T) => boolean, body?: object): Promise<T | undefined> {
    const what = `${body ? 'POST' : 'GET'} ${path}`;
    const response = await this.send(what, path, body);
    const status = response.status();
    const answer = parsed(response.rawData()) as (T & { error_code?: unknown; message?: unknown }) | undefined;
    if (status === 200 && answer && isExpected(answer)) {
      this.hasAnswered = true;
      return answer;
    }
    const code = typeof answer?.error_code === 'number' ? answer.error_code : undefined;
    if (status === 404 && code !== undefined && code >= 40401) {
      this.hasAnswered = true;
      return undefined;
    }

    const said = `The Schema Registry at ${this.address} answered ${what} with`;
    if (status === 200) throw new OutageError(`${said} something other than its API. Is a proxy in the way?`);
    if (status === 401 || status === 403) throw new ConfigError(`${said} ${status}. Check \`auth\` and its rights.`);
    // A proxy whose registry is away may redirect, or say 404.
    const isProxy = code === undefined && this.hasAnswered;
    if (status >= 500 || status === 408 || status === 429 || isProxy) throw new OutageError(`${said} ${status}.`);
    if (status === 404 || code === undefined) throw new ConfigError(`${said} ${status}. Is \`host\` its API's root?`);
    throw new ConfigError(`${said} ${status}: ${String(answer?.message).slice(0, 1000)}`);
  }

  private async send(what: string, path: string, body: object | undefined): Promise<Response> {
    const abort = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    // The client never settles when a connection breaks in mid-answer, even if aborted.
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer within ${this.timeout} ms`)), this.timeout);
    });
    try {
      const call = body ? this.calls.registered : this.calls.all;
      const answer = call({ path, body, signal: abort.signal }).catch(
        (error: Error) => failedResponses.get(abort.signal) ?? Promise.reject(error),
      );
      const response = await Promise.race([answer, deadline]);
      const error = response.error();
      if (error) throw error;
      return response;
    } catch (cause) {
      abort.abort();
      const { message, code } = cause as NodeJS.ErrnoException;
      throw new OutageError(`The Schema Registry at ${this.address} failed ${what}: ${message || code}.`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

function parsed(text: string | null): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}
