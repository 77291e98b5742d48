import { temporaryFolder } from '@rxactly/testing/servers';
import { randomUUID } from 'node:crypto';
import {
  connect,
  count,
  deadLetter,
  json,
  keyBy,
  nullable,
  run,
  text,
  to,
  topic,
  type Topology,
  topology,
} from 'rxactly';
import { expect, onTestFinished } from 'vitest';
import type { KafkaConfig } from '../../src';
import { openLog, quiet } from '../scene';

/** A topology with a repartition, a store and dead letters. No topic of its user's begins with its name. */
export function tallyNamed(name: string, store = 'counts') {
  const [votes, spoilt] = ['votes', 'spoilt'].map((role) => topic(`${role}-${name}`, { key: text(), value: text() }));
  const totals = topic(`totals-${name}`, { key: text(), value: json<number>() });
  const byChoice = keyBy((choice: string) => choice, { name: 'by-choice' });
  const tally = topology(name, ({ from }) => from(votes).pipe(byChoice, count({ name: store }), to(totals)), {
    onError: deadLetter(spoilt.name),
  });
  return { name, tally, votes, totals, spoilt };
}

/** Runs a topology from an empty state folder, and keeps all that it logs. */
export async function runLogged(topology: Topology, kafka: KafkaConfig) {
  const folder = await temporaryFolder('state');
  const lines: string[] = [];
  const note = (line: string) => void lines.push(line);
  const logger = { debug: note, info: note, warn: note, error: note };
  onTestFinished(folder.remove);
  const app = await run(topology, { kafka, logger, stateDir: folder.path, sessionTimeout: '30s' });
  onTestFinished(() => app.stop());
  app.errors$.subscribe(() => {});
  return { app, lines };
}

/** A tally's new topics, and a voter who needs no permissions. */
export async function newElection(directBrokers: string[], config: Record<string, string> = {}) {
  const parts = tallyNamed(`app-${randomUUID()}`);
  const { votes, totals, spoilt } = parts;
  const kafka = { brokers: directBrokers, connectionTimeout: 10_000 };
  const log = openLog(kafka);
  await Promise.all([votes, totals, spoilt].map(({ name }) => log.createTopic({ name, partitions: 1, config })));
  const client = await connect({ kafka, logger: quiet });
  onTestFinished(() => client.stop());
  const seen: number[] = [];
  client.observe({ ...totals, value: text() }).subscribe(({ value }) => seen.push(Number(value)));
  let cast = 0;
  return {
    ...parts,
    client,
    /** Casts a spoilt vote and a good one. Resolves once that is counted, and rejects if the app fails first. */
    async vote({ done }: { done: Promise<void> }) {
      await client.send(
        { ...votes, value: nullable(text()) },
        [null, 'yes'].map((value) => ({ key: 'voter', value })),
      );
      const expected = Array.from({ length: ++cast }, (_, index) => index + 1);
      let hasFailed = false;
      done.catch(() => (hasFailed = true));
      await expect.poll(() => hasFailed || seen.length >= cast, { timeout: 60_000, interval: 10 }).toBe(true);
      if (hasFailed) await done;
      expect(seen).toEqual(expected);
    },
  };
}

export async function runTally(directBrokers: string[], kafka: KafkaConfig) {
  const { tally, vote } = await newElection(directBrokers);
  const { app, lines } = await runLogged(tally, kafka);
  return { app, lines, vote: () => vote(app) };
}

/** A first start, a stop with its purge, and a restore. Gives what the app has to say of permissions, if anything. */
export async function complaintsOverItsLife(
  { tally, vote }: Awaited<ReturnType<typeof newElection>>,
  kafka: KafkaConfig,
) {
  const said: string[] = [];
  try {
    for (let start = 0; start < 2; start++) {
      const { app, lines } = await runLogged(tally, kafka);
      await vote(app);
      await app.stop();
      said.push(...lines.filter((line) => line.includes('permission')));
    }
  } catch (error) {
    expect(error).toMatchObject({ kind: 'denied' });
    said.push(String(error));
  }
  return said;
}
