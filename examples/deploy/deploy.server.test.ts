import { freePort, sharedBrokers } from '@rxactly/testing/servers';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { useProject } from '../../packages/cli/test/project';
import { testOn, until } from '../../test/runtime/scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));
const project = useProject();
const read = (file: string) => readFileSync(join(import.meta.dirname, file), 'utf8');

const instructions = (name: string) =>
  [...read('Dockerfile').matchAll(new RegExp(`^${name} (.*)`, 'gm'))].map(([, rest]) => rest);
const imageEnv = Object.fromEntries(instructions('ENV').map((setting) => setting.split('=')));

function fromKubernetes() {
  const [container] = parseAllDocuments(read('kubernetes.yaml'))[0].toJS().spec.template.spec.containers;
  const portOf = (name: string) => container.ports.find((port: any) => port.name === name).containerPort;
  return {
    env: Object.fromEntries(container.env.map(({ name, value = 'ledger-0' }: any) => [name, value])),
    volume: container.volumeMounts.find(({ name }: any) => name === 'state').mountPath,
    probes: [container.startupProbe, container.livenessProbe, container.readinessProbe].map(
      ({ httpGet }) => new URL(`http://127.0.0.1:${portOf(httpGet.port)}${httpGet.path}`),
    ),
  };
}

function fromCompose() {
  const { environment, volumes, healthcheck } = parse(read('compose.yaml'), { merge: true }).services['ledger-0'];
  const probe = new URL(/http:[^']+/.exec(healthcheck.test.at(-1))![0]);
  return { env: environment, volume: volumes[0].split(':')[1], probes: [probe] };
}

for (const [file, { env, volume, probes }] of Object.entries({
  'kubernetes.yaml': fromKubernetes(),
  'compose.yaml': fromCompose(),
})) {
  test(`the image's command, set up as in ${file}, passes its probes, counts, and stops on SIGTERM`, async ({
    scene,
  }) => {
    const [payments, balances] = [`${scene.name}-payments`, `${scene.name}-balances`];
    await Promise.all([payments, balances].map((topic) => scene.createTopic(topic, 1)));
    await project.write('app.ts', read('app.ts'));
    const port = String(await freePort());
    // What a container has to itself, this process has to get from elsewhere.
    const local = {
      RXACTLY_BROKERS: scene.kafka.brokers.join(),
      RXACTLY_STATE_DIR: scene.folder,
      RXACTLY_MONITOR_HOST: '127.0.0.1',
      RXACTLY_MONITOR_PORT: port,
    };
    const configured = { ...imageEnv, ...env };
    expect(Object.keys(configured)).toEqual(expect.arrayContaining(Object.keys(local)));
    expect(configured.RXACTLY_STATE_DIR).toBe(volume);
    const command = JSON.parse(instructions('CMD')[0]).join(' ');
    const app = project.start(command, { env: { ...configured, ...local, APP_NAME: scene.name } });

    for (const probe of probes) {
      expect(probe.port).toBe(configured.RXACTLY_MONITOR_PORT);
      await until(async () => expect((await fetch(`http://127.0.0.1:${port}${probe.pathname}`)).status).toBe(200));
    }
    const messages = [500, 250].map((cents) => ({ key: 'ann', value: JSON.stringify({ cents }) }));
    await scene.cluster.producer.send({ topic: payments, messages });
    await until(async () => expect(await scene.read(balances)).toMatchObject([{ cents: 500 }, { cents: 750 }]));
    expect((await app.stop()).code).toBe(0);
    expect(readdirSync(join(scene.folder, scene.name))).toEqual(['instance-ledger-0']);
  });
}
