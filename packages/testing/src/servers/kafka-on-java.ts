import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cachedFolder } from './download-cache';
import { JVM_OPTIONS, type KafkaHost } from './kafka-host';
import { LOOPBACK } from './ports';
import { outputOf, startProgram, temporaryFolder } from './program';

export async function javaHost(version: string): Promise<KafkaHost> {
  const jars = await cachedFolder(`kafka-${version}`, (folder) => downloadKafka(version, folder));
  const folder = await temporaryFolder('kafka');
  const options = [...JVM_OPTIONS, '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn', '-cp', join(jars, 'lib', '*')];
  return {
    folder: folder.path,
    bindAddress: LOOPBACK,
    writeFile,
    java: (args, input) => startProgram('java', [...options, ...args], input),
    close: () => folder.remove(),
  };
}

async function downloadKafka(version: string, folder: string): Promise<void> {
  const dependencies = [
    ['org.apache.kafka', 'kafka_2.13', version],
    ['org.apache.kafka', 'kafka-tools', version],
    ['org.slf4j', 'slf4j-simple', '1.7.36'],
  ].map((artifact) => `<dependency>${coordinates(artifact)}</dependency>`);
  const pom = join(folder, 'pom.xml');
  await writeFile(
    pom,
    `<project><modelVersion>4.0.0</modelVersion>${coordinates(['rxactly', 'test-broker', '1'])}
       <dependencies>${dependencies.join('')}</dependencies></project>`,
  );
  const args = ['-q', '-B', '-f', pom, 'dependency:copy-dependencies', '-DoutputDirectory=lib'];
  await outputOf(`Maven's download of Kafka ${version}`, startProgram('mvn', args));
}

function coordinates([group, artifact, version]: string[]): string {
  return `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
}
