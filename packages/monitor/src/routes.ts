import type { IncomingMessage, ServerResponse } from 'node:http';
import { BlockList, isIP } from 'node:net';
import type { Status } from '@rxactly/core/app/status';
import { Registry } from 'prom-client';
import type { Health } from './health';
import { CONTENT_SECURITY_POLICY } from './page/assets';

export type PageAccess = 'loopback' | 'anywhere' | 'off';

export interface Served {
  readonly access: PageAccess;
  liveness(): Health;
  readiness(): Health;
  metrics(): Promise<string>;
  statuses(): Status[];
  /** Nothing, if there is no such app. */
  page(app: string | undefined): string | undefined;
}

type Answer = readonly [code: number, body: string, type?: string];

const NOT_FOUND: Answer = [404, 'Not found. There are livez, readyz and metrics.\n'];
const NOT_LOCAL: Answer = [
  403,
  "The status page answers only to this machine, as localhost. Forward the port, or set page: 'anywhere'.\n",
];

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export async function respond(served: Served, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [code, body, type = 'text/plain; charset=utf-8'] = await answer(served, request);
  response.writeHead(code, {
    allow: 'GET, HEAD',
    'cache-control': 'no-store',
    'content-security-policy': CONTENT_SECURITY_POLICY,
    'content-type': type,
    'x-content-type-options': 'nosniff',
  });
  response.end(body);
}

async function answer(served: Served, request: IncomingMessage): Promise<Answer> {
  if (request.method !== 'GET' && request.method !== 'HEAD') return [405, 'This is read-only.\n'];
  const [path, query] = (request.url ?? '/').split('?');
  // The last segment alone, so that a host can mount this under any prefix.
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (name === 'livez') return probeAnswer(served.liveness());
  if (name === 'readyz') return probeAnswer(served.readiness());
  if (name === 'metrics') return [200, await served.metrics(), Registry.PROMETHEUS_CONTENT_TYPE];
  if (served.access === 'off' || (name !== '' && name !== 'status.json')) return NOT_FOUND;
  if (served.access === 'loopback' && !isLocal(request)) return NOT_LOCAL;
  if (name === 'status.json') return [200, JSON.stringify(served.statuses()), 'application/json'];
  const page = served.page(new URLSearchParams(query).get('app') ?? undefined);
  return page === undefined ? NOT_FOUND : [200, page, 'text/html; charset=utf-8'];
}

function probeAnswer({ ok, reasons }: Health): Answer {
  return ok ? [200, 'ok\n'] : [503, `${reasons.join('\n')}\n`];
}

/**
 * The peer's address is not enough. A proxy on this machine connects from here, and so does a browser whose page has
 * pointed its own host name at 127.0.0.1.
 */
function isLocal({ socket, headers }: IncomingMessage): boolean {
  const host = (headers.host ?? '').replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
  const isProxied = ['forwarded', 'x-forwarded-for', 'x-real-ip'].some((name) => name in headers);
  return !isProxied && isLoopback(socket.remoteAddress) && (host.toLowerCase() === 'localhost' || isLoopback(host));
}

function isLoopback(address = ''): boolean {
  const version = isIP(address);
  return version !== 0 && loopback.check(address, version === 6 ? 'ipv6' : 'ipv4');
}
