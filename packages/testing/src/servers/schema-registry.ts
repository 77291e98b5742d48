import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { hasDocker } from './available';
import { cachedFolder } from './download-cache';
import { JVM_OPTIONS } from './kafka-host';
import { freePort, LOOPBACK } from './ports';
import { outputOf, startProgram, untilReady } from './program';

const VERSION = '2.3.1.Final';
const CONFLUENT_API = '/apis/ccompat/v6';

export interface TestSchemaRegistry {
  /** The root of Confluent's REST API. */
  readonly url: string;
  stop(): Promise<void>;
}

/** Starts an empty Apicurio registry, held in memory. Its default compatibility is NONE. */
export function startSchemaRegistry(): Promise<TestSchemaRegistry> {
  return hasDocker() ? startInDocker() : startOnJava();
}

async function startInDocker(): Promise<TestSchemaRegistry> {
  const { GenericContainer, Wait } = await import('testcontainers');
  const container = await new GenericContainer(`apicurio/apicurio-registry-mem:${VERSION}`)
    .withExposedPorts(8080)
    .withWaitStrategy(Wait.forHttp(`${CONFLUENT_API}/subjects`, 8080))
    .start();
  return {
    url: `http://${container.getHost()}:${container.getMappedPort(8080)}${CONFLUENT_API}`,
    async stop() {
      await container.stop();
    },
  };
}

async function startOnJava(): Promise<TestSchemaRegistry> {
  const folder = await cachedFolder(`apicurio-${VERSION}`, download);
  const runner = (await readdir(folder, { recursive: true })).find((name) => name.endsWith('-runner.jar'));
  if (!runner) throw new Error(`${folder} holds no Schema Registry. Remove it to download it again.`);

  const port = await freePort();
  const url = `http://${LOOPBACK}:${port}${CONFLUENT_API}`;
  const address = [`-Dquarkus.http.host=${LOOPBACK}`, `-Dquarkus.http.port=${port}`];
  const server = startProgram('java', [...JVM_OPTIONS, ...address, '-jar', join(folder, runner)]);
  await untilReady('The Schema Registry', server, async () => (await fetch(`${url}/subjects`)).ok);
  return { url, stop: () => server.kill() };
}

async function download(folder: string): Promise<void> {
  const artifact = `-Dartifact=io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`;
  const maven = startProgram('mvn', ['-q', '-B', 'dependency:copy', artifact, `-DoutputDirectory=${folder}`]);
  await outputOf("Maven's download of the Schema Registry", maven);
  const archive = join(folder, `apicurio-registry-app-${VERSION}-all.tar.gz`);
  await outputOf('tar', startProgram('tar', ['-xzf', archive, '-C', folder]));
  await rm(archive);
}
