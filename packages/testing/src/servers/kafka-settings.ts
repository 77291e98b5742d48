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
}

export function brokerSettings(
  node: BrokerNode,
  cluster: readonly BrokerNode[],
  { bindAddress, folder }: KafkaHost,
  protocol: SecurityProtocol,
): BrokerSettings {
  const replicas = Math.min(cluster.length, 3);
  const inSync = replicas === 3 ? 2 : 1;
  return {
    'process.roles': 'broker,controller',
    'node.id': node.id,
    'log.dirs': `${folder}/data-${node.id}`,

    listeners: [
      `CLIENT://${bindAddress}:${node.client}`,
      `DIRECT://${bindAddress}:${node.direct}`,
      `CONTROLLER://${LOOPBACK}:${node.controller}`,
    ].join(),
    'advertised.listeners': `CLIENT://${LOOPBACK}:${node.advertised},DIRECT://${LOOPBACK}:${node.direct}`,
    'listener.security.protocol.map': `CLIENT:${protocol},DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT`,
    'inter.broker.listener.name': 'DIRECT',
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': cluster.map(({ id, controller }) => `${id}@${LOOPBACK}:${controller}`).join(),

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
    'broker.heartbeat.interval.ms': 500,
    'broker.session.timeout.ms': 4000,
  };
}

export function asProperties(settings: BrokerSettings): string {
  return Object.entries(settings)
    .map(([name, value]) => `${name}=${String(value).replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`)
    .join('');
}
