import type { KafkaHost } from './kafka-host';
import { LOOPBACK } from './ports';

export type BrokerSettings = Readonly<Record<string, string | number | boolean>>;
export type SecurityProtocol = 'PLAINTEXT' | 'SSL' | 'SASL_PLAINTEXT' | 'SASL_SSL';

/** A broker's id and ports. */
export interface BrokerNode {
  readonly id: number;
  readonly client: number;
  /** The client port, or the proxy in front of it. */
  readonly advertised: number;
  readonly direct: number;
  readonly controller: number;
  readonly moreListeners: readonly Listener[];
}

export interface Listener {
  readonly name: string;
  readonly protocol: SecurityProtocol;
  readonly port: number;
}

export function brokerSettings(
  node: BrokerNode,
  cluster: readonly BrokerNode[],
  { bindAddress, folder }: KafkaHost,
  protocol: SecurityProtocol,
  zooKeeperPort: number | undefined,
): BrokerSettings {
  const replicas = Math.min(cluster.length, 3);
  const inSync = replicas === 3 ? 2 : 1;
  const open: Listener[] = [
    { name: 'CLIENT', protocol, port: node.client },
    { name: 'DIRECT', protocol: 'PLAINTEXT', port: node.direct },
    ...node.moreListeners,
  ];
  const bound = open.map(({ name, port }) => `${name}://${bindAddress}:${port}`);
  const control: BrokerSettings =
    zooKeeperPort === undefined
      ? {
          'process.roles': 'broker,controller',
          'node.id': node.id,
          listeners: [...bound, `CONTROLLER://${LOOPBACK}:${node.controller}`].join(),
          'controller.listener.names': 'CONTROLLER',
          'controller.quorum.voters': cluster.map(({ id, controller }) => `${id}@${LOOPBACK}:${controller}`).join(),
          'broker.heartbeat.interval.ms': 500,
          'broker.session.timeout.ms': 4000,
        }
      : { 'broker.id': node.id, listeners: bound.join(), 'zookeeper.connect': `${LOOPBACK}:${zooKeeperPort}` };
  return {
    ...control,
    'log.dirs': `${folder}/data-${node.id}`,

    'advertised.listeners': open
      .map(({ name, port }) => `${name}://${LOOPBACK}:${port === node.client ? node.advertised : port}`)
      .join(),
    'listener.security.protocol.map': [
      ...open.map((one) => `${one.name}:${one.protocol}`),
      'CONTROLLER:PLAINTEXT',
    ].join(),
    'inter.broker.listener.name': 'DIRECT',

    'default.replication.factor': replicas,
    'offsets.topic.replication.factor': replicas,
    'transaction.state.log.replication.factor': replicas,
    'min.insync.replicas': inSync,
    'transaction.state.log.min.isr': inSync,
    'auto.create.topics.enable': false,

    // The rest only shortens waits.
    'offsets.topic.num.partitions': 3,
    'transaction.state.log.num.partitions': 3,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 100,
    'transaction.abort.timed.out.transaction.cleanup.interval.ms': 1000,
  };
}

export function asProperties(settings: BrokerSettings): string {
  return Object.entries(settings)
    .map(([name, value]) => `${name}=${String(value).replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`)
    .join('');
}
