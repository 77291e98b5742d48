import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cachedFolder, outputOf, startProgram } from '@rxactly/testing/servers/index';

const VERSION = '1.12.0';
const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>rxactly</groupId><artifactId>avro-in-java</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>org.apache.avro</groupId><artifactId>avro</artifactId><version>${VERSION}</version></dependency>
  </dependencies>
</project>`;

/** Runs commands of AvroInJava.java, and gives the answer to each. */
export async function avroInJava(commands) {
  const jars = await cachedFolder(`avro-${VERSION}`, async (folder) => {
    await writeFile(join(folder, 'pom.xml'), POM);
    const goal = ['dependency:copy-dependencies', `-DoutputDirectory=${folder}`];
    await outputOf("Maven's download of Avro", startProgram('mvn', ['-q', '-B', '-f', folder, ...goal]));
  });
  const wordOf = (word) => (typeof word === 'string' ? word : JSON.stringify(word));
  const input = commands.map((words) => `${words.map(wordOf).join('\t')}\n`).join('');
  const source = join(import.meta.dirname, 'AvroInJava.java');
  const output = await outputOf('Avro in Java', startProgram('java', ['-cp', join(jars, '*'), source], input));
  return output.split(/\r?\n/).slice(0, -1);
}
