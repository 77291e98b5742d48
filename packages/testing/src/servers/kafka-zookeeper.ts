import { once } from 'node:events';
import { connect } from 'node:net';
import type { KafkaHost } from './kafka-host';
import { asProperties } from './kafka-settings';
import { freePort, LOOPBACK } from './ports';
import { type Program, untilReady } from './program';

export interface ZooKeeper {
  readonly port: number;
  readonly program: Program;
}

/** The ZooKeeper that comes with an older Kafka's jars. */
export async function startZooKeeper(host: KafkaHost): Promise<ZooKeeper> {
  const port = await freePort();
  const file = `${host.folder}/zookeeper.properties`;
  const settings = {
    dataDir: `${host.folder}/zookeeper`,
    clientPort: port,
    clientPortAddress: LOOPBACK,
    'admin.enableServer': false,
    forceSync: 'no',
    // A killed broker cannot come back before its session has expired.
    maxSessionTimeout: 6000,
    tickTime: 500,
  };
  await host.writeFile(file, asProperties(settings));
  const program = host.java(['org.apache.zookeeper.server.ZooKeeperServerMain', file]);
  await untilReady('ZooKeeper', program, async () => {
    const socket = connect(port, LOOPBACK);
    await once(socket, 'connect');
    socket.destroy();
    return true;
  });
  return { port, program };
}
