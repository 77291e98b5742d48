import { readFile } from 'node:fs/promises';
import Fastify, { type FastifyInstance } from 'fastify';
import { type App, NotOwnerError } from 'rxactly';
import { monitor } from 'rxactly/monitor';
import { connectable, from, merge, ReplaySubject } from 'rxjs';
import { z } from 'zod';
import { type Balance, type Ledger, Payment } from './ledger';

const LISTED_ACCOUNTS = 100;
const MOST_UNSENT_BYTES = 1 << 20;

/** Takes payments, serves balances from the app's own state, and streams their changes. Closing it stops the app. */
export async function service(app: App, ledger: Ledger): Promise<FastifyInstance> {
  const page = await readFile(new URL('page.html', import.meta.url));
  const balances = app.store<Balance>('balance');
  const monitoring = monitor(app);
  // One reader for all browsers. The replay covers a change that is in the topic a moment before the store shows it.
  const changes = connectable(app.observe(ledger.balances), { connector: () => new ReplaySubject(1000, 10_000) });
  changes.connect();

  const server = Fastify();
  // Before the server waits for its connections: stopping completes `changes`, which ends the streams.
  server.addHook('preClose', () => app.stop());
  server.addHook('onClose', () => monitoring.close());
  server.setErrorHandler((error, _request, reply) => {
    if (!(error instanceof NotOwnerError)) throw error;
    return reply.code(503).header('retry-after', 1).send({ error: error.message });
  });

  server.get('/', (_request, reply) => reply.type('text/html; charset=utf-8').send(page));

  server.post('/payments', async (request, reply) => {
    const { data: payment, error } = Payment.safeParse(request.body);
    if (error) return reply.code(400).send({ error: z.prettifyError(error) });
    // A client that gets no answer sends the same id again, and `dedupe` counts it once.
    await app.send(ledger.payments, { key: payment.account, value: payment });
    return reply.code(202).send();
  });

  server.get<{ Params: { account: string } }>(
    '/balances/:account',
    (request, reply) => balances.get(request.params.account) ?? reply.code(404).send({ error: 'No such account.' }),
  );

  server.get('/events', (_request, reply) => {
    // An EventSource gives up on a 503, but comes back after a stream that ends.
    const known = monitoring.readiness().ok ? balances.range({ limit: LISTED_ACCOUNTS }) : undefined;
    const stream = reply.hijack().raw;
    stream
      .writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' })
      .write('retry: 1000\n\n');
    if (!known) return void stream.end();
    const subscription = merge(from(known), changes).subscribe({
      next({ key, value }) {
        // A browser that falls behind is cut off, and starts again from the store.
        if (stream.writableLength > MOST_UNSENT_BYTES) stream.destroy();
        else stream.write(`data: ${JSON.stringify({ account: key, ...value })}\n\n`);
      },
      error: () => stream.destroy(),
      complete: () => stream.end(),
    });
    stream.on('close', () => subscription.unsubscribe());
  });

  server.get('/ops/*', (request, reply) => monitoring.handle(request.raw, reply.hijack().raw));
  return server;
}
