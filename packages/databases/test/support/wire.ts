import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/**
 * `lose-reply`: the server acts on the request, and the client is cut off. `drop-request`: both are cut off before it
 * arrives. `freeze`: it never arrives, and the server's connection stays open, as when the client is suspended.
 */
export type Mishap = 'lose-reply' | 'drop-request' | 'freeze';

/** A way to a database of the test's own, on which the next request that matches meets a mishap. */
export async function openWire(serverUrl: string) {
  const target = new URL(serverUrl);
  const sockets = new Set<Socket>();
  let planned: { pattern: RegExp; mishap: Mishap; happened: () => void } | undefined;
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let met: Mishap | undefined;
    for (const socket of [client, server]) sockets.add(socket.on('error', () => {}));
    client.on('close', () => met === 'freeze' || server.destroy());
    server.on('close', () => client.destroy());
    server.on('data', (bytes) => (met === 'lose-reply' ? server.destroy() : client.write(bytes)));
    client.on('data', (bytes) => {
      if (met) return;
      if (planned?.pattern.test(bytes.toString('latin1'))) {
        met = planned.mishap;
        planned.happened();
        planned = undefined;
      }
      if (met === 'drop-request') server.destroy();
      else if (met !== 'freeze') server.write(bytes);
    });
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(serverUrl);
  url.host = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return {
    url: url.href,
    next: (pattern: RegExp, mishap: Mishap) =>
      new Promise<void>((happened) => (planned = { pattern, mishap, happened })),
    close() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
