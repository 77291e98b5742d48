import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { monitor } from 'rxactly/monitor';
import { expect, it, onTestFinished } from 'vitest';
import { piped, rig, watch } from './support/rig';

/** Unlike fetch, it sends the Host header that it is given. */
async function ask(url: string, options = {}) {
  const [response] = await once(request(url, options).end(), 'response');
  return {
    code: response.statusCode,
    type: response.headers['content-type'],
    body: (await response.toArray()).join(''),
  };
}

async function served(options = {}) {
  const { start, advance, run } = rig();
  const app = await start(piped([]));
  await advance('1s');
  const watching = watch(app, options);
  return { app, run, watching, url: await watching.listen({ port: 0 }) };
}

it('listens on loopback, and answers probes with a code and the reason', async () => {
  const { url, app, run } = await served();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  expect(await ask(`${url}readyz?verbose`)).toMatchObject({ code: 200, body: 'ok\n' });
  expect(await ask(`${url}metrics`)).toMatchObject({ code: 200, type: expect.stringContaining('version=0.0.4') });
  expect(JSON.parse((await ask(`${url}status.json`)).body)).toMatchObject([{ app: 'app', state: 'running' }]);
  await run(app.stop());
  expect(await ask(`${url}livez`)).toMatchObject({ code: 503, body: '"app" has stopped.\n' });
});

it('is read-only, and knows no other paths or apps', async () => {
  const { url } = await served();
  const answers = [ask(url, { method: 'POST' }), ask(`${url}stop`), ask(`${url}?app=other`), ask(`${url}%?app=%`)];
  expect((await Promise.all(answers)).map(({ code }) => code)).toEqual([405, 404, 404, 404]);
});

it.each([
  ['loopback', {}, 200],
  ['loopback', { host: 'localhost:9464' }, 200],
  ['loopback', { host: '[::1]:9464' }, 200],
  ['loopback', { host: 'localhost.example.com' }, 403],
  ['loopback', { 'x-forwarded-for': '192.0.2.1' }, 403],
  ['anywhere', { host: 'ops.example.com' }, 200],
  ['off', {}, 404],
])('with page %s and headers %j, the page gives %i and probes still answer', async (page, headers, code) => {
  const { url } = await served({ page });
  const answers = await Promise.all(
    ['', 'status.json', 'livez', 'metrics'].map((path) => ask(url + path, { headers })),
  );
  expect(answers.map((answer) => answer.code)).toEqual([code, code, 200, 200]);
});

it('refuses the page to another machine that claims to ask localhost', async () => {
  const { watching } = await served();
  const asked = { method: 'GET', url: '/', headers: { host: 'localhost' }, socket: { remoteAddress: '192.0.2.1' } };
  const code = await new Promise((writeHead) => watching.handle(asked as any, { writeHead, end() {} } as any));
  expect(code).toBe(403);
});

it("is mounted under a prefix of a host's server", async () => {
  const { watching } = await served();
  const server = createServer(watching.handle).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const base = `http://127.0.0.1:${(server.address() as any).port}/ops/`;
  expect((await ask(`${base}readyz`)).body).toBe('ok\n');
  expect((await ask(base)).body).toContain('<h1>app</h1>');
});

it('names what is wrong with its set-up', async () => {
  const { app, watching, url } = await served();
  expect(() => monitor(Promise.resolve(app) as never)).toThrow(/monitor\(await run/);
  expect(() => monitor([app, app])).toThrow(/Two apps are named "app"/);
  expect(() => monitor(app, { port: 1 } as never)).toThrow(/no option "port"/);
  expect(() => monitor(app, { stuckAfter: 30 })).toThrow(/at least '5s'/);
  await expect(watching.listen({ port: NaN })).rejects.toThrow(/port must be a number/);
  await expect(watching.listen({ port: 0, host: '' })).rejects.toThrow(/host must be an address/);
  await expect(watching.listen({ port: Number(new URL(url).port) })).rejects.toThrow(/cannot listen.*EADDRINUSE/);
});
