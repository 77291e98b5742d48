import { randomBytes } from 'node:crypto';
import kafkajs from 'kafkajs';
import { hasDocker } from './available';
import { FaultProxy } from './fault-proxy';
import type { KafkaHost } from './kafka-host';
import { javaHost } from './kafka-on-java';
import { asProperties, brokerSettings } from './kafka-settings';
import type { BrokerNode, BrokerSettings, SecurityProtocol } from './kafka-settings';
import { freePort, LOOPBACK } from './ports';
import { outputOf, untilReady, type Program } from './program';

export interface KafkaOptions {
  /** 2.8 or later. Defaults to `RXACTLY_TEST_KAFKA_VERSION`, or else 4.4.0. */
  readonly version?: string;
  /** How many; their ids count from 0. Each is a controller too, so a majority must stay alive. */
  readonly brokers?: number;
  readonly settings?: BrokerSettings;
  /** Brokers advertise the fault proxy in place of themselves. */
  readonly proxied?: boolean;
  /** Of the listener named CLIENT, which is the one behind `brokers`. */
  readonly securityProtocol?: SecurityProtocol;
  /** Absolute paths of files that the settings name, such as a key store. */
  readonly files?: readonly string[];
}

export interface TestKafka {
  /** For the code under test, by broker id. */
  readonly brokers: string[];
  /** For setting up and checking: in plain text, and never through the proxy. */
  readonly directBrokers: string[];
  /** Only with `proxied`. */
  readonly proxy: FaultProxy;
  /** SIGKILL. The broker's data stays. */
  kill(id: number): Promise<void>;
  /** Kills the broker if it runs, starts it, and waits until it is back in the cluster. */
  restart(id: number): Promise<void>;
  /** Runs a main class from Kafka's jars to its end, and gives its standard output. */
  runJava(mainClass: string, args: readonly string[], input?: string): Promise<string>;
  stop(): Promise<void>;
}

/** Starts real Kafka brokers on the loopback address. They end with this process at the latest. */
export async function startKafka(options: KafkaOptions = {}): Promise<TestKafka> {
  const proxy = new FaultProxy();
  const nodes: BrokerNode[] = [];
  for (let id = 0; id < (options.brokers ?? 1); id++) {
    const [client, direct, controller] = [await freePort(), await freePort(), await freePort()];
    nodes.push({ id, client, direct, controller, advertised: options.proxied ? await proxy.listen(client) : client });
  }
  const host = await openHost(nodes, options);
  const running = new Map<number, Program>();
  const settingsFile = (id: number): string => `${host.folder}/broker-${id}.properties`;

  const runJava: TestKafka['runJava'] = (mainClass, args, input) =>
    outputOf(mainClass, host.java([mainClass, ...args], input));

  async function kill(id: number): Promise<void> {
    await running.get(id)?.kill();
    running.delete(id);
  }

  async function start(id: number): Promise<void> {
    const broker = host.java(['kafka.Kafka', settingsFile(id)]);
    running.set(id, broker);
    await untilReady(`Kafka broker ${id}`, broker, () => seesBrokers(nodes[id], [...running.keys()]));
  }

  async function stop(): Promise<void> {
    await Promise.all([proxy.close(), ...nodes.map(({ id }) => kill(id))]);
    await host.close();
  }

  try {
    // Sixteen bytes in base64url, which must not start with a dash.
    const clusterId = Buffer.concat([Buffer.of(1), randomBytes(15)]).toString('base64url');
    await Promise.all(
      nodes.map(async (node) => {
        const defaults = brokerSettings(node, nodes, host, options.securityProtocol ?? 'PLAINTEXT');
        await host.writeFile(settingsFile(node.id), asProperties({ ...defaults, ...options.settings }));
        await runJava('kafka.tools.StorageTool', ['format', '-t', clusterId, '-c', settingsFile(node.id)]);
      }),
    );
    await Promise.all(nodes.map(({ id }) => start(id)));
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    brokers: nodes.map(({ advertised }) => `${LOOPBACK}:${advertised}`),
    directBrokers: nodes.map(({ direct }) => `${LOOPBACK}:${direct}`),
    get proxy() {
      if (!options.proxied) throw new Error('These brokers have no proxy. Start them with { proxied: true }.');
      return proxy;
    },
    kill,
    restart: (id) => kill(id).then(() => start(id)),
    runJava,
    stop,
  };
}

async function openHost(nodes: readonly BrokerNode[], options: KafkaOptions): Promise<KafkaHost> {
  const version = options.version ?? process.env.RXACTLY_TEST_KAFKA_VERSION ?? '4.4.0';
  const hasImage = version.localeCompare('3.7', 'en', { numeric: true }) >= 0;
  if (!hasImage || !hasDocker()) return javaHost(version);
  const { dockerHost } = await import('./kafka-on-docker');
  const ports = nodes.flatMap(({ client, direct }) => [client, direct]);
  return dockerHost(version, ports, options.files ?? []);
}

async function seesBrokers(node: BrokerNode, ids: readonly number[]): Promise<boolean> {
  const brokers = [`${LOOPBACK}:${node.direct}`];
  const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING, retry: { retries: 0 } }).admin();
  try {
    await admin.connect();
    const cluster = await admin.describeCluster();
    return ids.every((id) => cluster.brokers.some(({ nodeId }) => nodeId === id));
  } finally {
    await admin.disconnect();
  }
}
