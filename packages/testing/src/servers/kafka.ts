import { randomBytes } from 'node:crypto';
import kafkajs from 'kafkajs';
import { hasDocker } from './available';
import { FaultProxy } from './fault-proxy';
import type { KafkaHost } from './kafka-host';
import { javaHost } from './kafka-on-java';
import { asProperties, brokerSettings } from './kafka-settings';
import type { BrokerNode, BrokerSettings, Listener, SecurityProtocol } from './kafka-settings';
import { startZooKeeper, type ZooKeeper } from './kafka-zookeeper';
import { freePort, LOOPBACK } from './ports';
import { outputOf, untilReady, type Program } from './program';

export interface KafkaOptions {
  /** 2.8 or later. Defaults to `RXACTLY_TEST_KAFKA_VERSION`, or else 4.4.0. */
  readonly version?: string;
  /** How many; their ids count from 0. From 3.3 on each is a controller too, so a majority must stay alive. */
  readonly brokers?: number;
  readonly settings?: BrokerSettings;
  /** Brokers advertise the fault proxy in place of themselves. */
  readonly proxied?: boolean;
  /** Of the listener named CLIENT, which is the one behind `brokers`. */
  readonly securityProtocol?: SecurityProtocol;
  /** Further listeners, by name. */
  readonly listeners?: Readonly<Record<string, SecurityProtocol>>;
  /** Passwords by user name, for both SCRAM mechanisms. From Kafka 3.5 on. */
  readonly scramUsers?: Readonly<Record<string, string>>;
  /** Absolute paths of files that the settings name, such as a key store. */
  readonly files?: readonly string[];
}

export interface TestKafka {
  /** For the code under test, by broker id. */
  readonly brokers: string[];
  /** For setting up and checking: in plain text, and never through the proxy. */
  readonly directBrokers: string[];
  /** The addresses of one of the further `listeners`. */
  brokersOn(listener: string): string[];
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
    const moreListeners: Listener[] = [];
    for (const [name, protocol] of Object.entries(options.listeners ?? {}))
      moreListeners.push({ name, protocol, port: await freePort() });
    const advertised = options.proxied ? await proxy.listen(client) : client;
    nodes.push({ id, client, direct, controller, advertised, moreListeners });
  }
  const version = options.version ?? process.env.RXACTLY_TEST_KAFKA_VERSION ?? '4.4.0';
  const host = await openHost(version, nodes, options.files ?? []);
  let zooKeeper: ZooKeeper | undefined;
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
    await zooKeeper?.program.kill();
    await host.close();
  }

  try {
    // Kafka's own controller was a preview until then, without all that transactions need.
    if (isBefore('3.3', version)) zooKeeper = await startZooKeeper(host);
    const users = Object.entries(options.scramUsers ?? {}).flatMap(([name, password]) =>
      [256, 512].flatMap((bits) => ['--add-scram', `SCRAM-SHA-${bits}=[name=${name},password=${password}]`]),
    );
    // Sixteen bytes in base64url, which must not start with a dash.
    const clusterId = Buffer.concat([Buffer.of(1), randomBytes(15)]).toString('base64url');
    await Promise.all(
      nodes.map(async (node) => {
        const defaults = brokerSettings(node, nodes, host, options.securityProtocol ?? 'PLAINTEXT', zooKeeper?.port);
        await host.writeFile(settingsFile(node.id), asProperties({ ...defaults, ...options.settings }));
        if (zooKeeper) return;
        await runJava('kafka.tools.StorageTool', ['format', '-t', clusterId, '-c', settingsFile(node.id), ...users]);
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
    brokersOn: (listener) =>
      nodes.flatMap(({ moreListeners }) =>
        moreListeners.filter(({ name }) => name === listener).map(({ port }) => `${LOOPBACK}:${port}`),
      ),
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

function isBefore(release: string, version: string): boolean {
  return version.localeCompare(release, 'en', { numeric: true }) < 0;
}

async function openHost(version: string, nodes: readonly BrokerNode[], files: readonly string[]): Promise<KafkaHost> {
  const hasImage = !isBefore('3.7', version);
  if (!hasImage || !hasDocker()) return javaHost(version);
  const { dockerHost } = await import('./kafka-on-docker');
  const ports = nodes.flatMap((node) => [node.client, node.direct, ...node.moreListeners.map(({ port }) => port)]);
  return dockerHost(version, ports, files);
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
