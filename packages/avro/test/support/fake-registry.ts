import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** A server for what a real registry will not do on demand. `answers` holds a JSON body or a handler for each path. */
export async function fakeRegistry(answers = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    const path = request.url.split('?')[0];
    requests.push(path);
    const answer = answers[path] ?? failWith(404, { error_code: 40403, message: 'Schema not found' });
    if (typeof answer === 'function') answer(request, response);
    else response.end(JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { host: `http://127.0.0.1:${server.address().port}`, answers, requests };
}

export const failWith = (status, body) => (_, response) =>
  response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));

export const stored = (schema, more = {}) => ({ schema: JSON.stringify(schema), ...more });
