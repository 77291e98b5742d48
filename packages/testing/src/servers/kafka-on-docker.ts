import { GenericContainer, Wait } from 'testcontainers';
import { JVM_OPTIONS, type KafkaHost } from './kafka-host';

// Takes the stem of its file names, then the command.
const LAUNCH = 'echo $$ > "$0.pid"; exec "$@" < "$0.in"';
const KILL = 'until [ -s "$0.pid" ]; do sleep 0.1; done; kill -9 "$(cat "$0.pid")"';

/**
 * One idle container holds the whole cluster and publishes its ports under the same numbers, so that an advertised
 * address means the same to a test, to another broker and to Kafka's own tools.
 */
export async function dockerHost(version: string, ports: number[], files: readonly string[]): Promise<KafkaHost> {
  const container = await new GenericContainer(`apache/kafka:${version}`)
    .withEntrypoint(['sh', '-c', 'echo idle; exec tail -f /dev/null'])
    .withExposedPorts(...ports.map((port) => ({ container: port, host: port })))
    .withCopyFilesToContainer(files.map((path) => ({ source: path, target: path, mode: 0o644 })))
    .withWaitStrategy(Wait.forLogMessage('idle'))
    .start();
  const writeFile = (target: string, content: string): Promise<void> =>
    container.copyContentToContainer([{ target, content, mode: 0o644 }]);
  let launches = 0;

  return {
    folder: '/tmp',
    bindAddress: '0.0.0.0',
    writeFile,
    java(args, input = '') {
      const stem = `/tmp/java-${launches++}`;
      const command = ['sh', '-c', LAUNCH, stem, 'java', ...JVM_OPTIONS, '-cp', '/opt/kafka/libs/*', ...args];
      const ended = writeFile(`${stem}.in`, input).then(() => container.exec(command));
      return {
        ended,
        async kill() {
          await container.exec(['sh', '-c', KILL, stem]);
          await ended;
        },
      };
    },
    async close() {
      await container.stop();
    },
  };
}
