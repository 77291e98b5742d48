import { RecordError } from '@rxactly/core/errors';
import { testApp } from '@rxactly/testing';
import { depsOf, loadAppFile, onlyTopologyOf } from '../app-file';
import { loadConfig } from '../config';
import { feed, finishCalls } from '../dev/feed';
import { type InputFlags, inputsOf, lineOf, readInputs } from '../dev/inputs';
import { printOutputs, printReceived } from '../dev/outputs';
import { StandIns } from '../dev/stand-ins';
import { isWatched, watch } from '../dev/watch';
import type { CommonFlags } from '../flags';
import { KnownTopics } from '../records/known-topics';
import { counted, remark, withProgress } from '../terminal';
import { durationOf, timeOf } from '../times';

interface DevFlags extends CommonFlags, InputFlags {
  readonly advance?: string;
  readonly now?: string;
  readonly partitions: number;
  readonly watch?: boolean;
}

/** For a handler's real calls, which go on while virtual time stands still. */
const PATIENCE = '20s';

export async function dev(path: string, flags: DevFlags): Promise<number | void> {
  const advance = durationOf(flags.advance ?? '0', '--advance');
  const now = flags.now === undefined ? Date.now() : timeOf(flags.now, '--now');
  if (flags.watch && !isWatched) return watch(path, inputsOf(flags));
  const config = await loadConfig(flags);
  const file = await loadAppFile(path, flags);
  const topology = onlyTopologyOf(file);
  const known = new KnownTopics(file);
  const inputs = await readInputs(flags, known);

  // By name, so that they exist from the start, as a pattern needs.
  const names = [...known.names, ...inputs.map(({ topic }) => topic.name)];
  const standIns = new StandIns();
  const app = await testApp(standIns.around(topology), {
    deps: await depsOf(file, config),
    now,
    partitions: Object.fromEntries(names.map((name) => [name, flags.partitions])),
    patience: PATIENCE,
    logger: { warn: remark, error: () => {} },
  });
  const failure = await withProgress('Processing', async () => {
    await feed(app, inputs);
    await app.advance(advance);
    await finishCalls(app);
  }).catch((error: unknown) => ({ error }));
  await app.stop();

  for (const letter of standIns.letters) app.cluster.append({ topic: letter.topic, partition: 0 }, [letter]);
  const written = (await printOutputs(app.cluster, known, inputs, flags)) + standIns.received.length;
  await printReceived(standIns.received, flags);
  if (failure) {
    const { error } = failure;
    const line = error instanceof RecordError && lineOf(inputs, error);
    if (line) error.message = `${line}: ${error.message}`;
    throw error;
  }
  const read = inputs.reduce((sum, { records }) => sum + records.length, 0);
  if (!flags.json) remark(`${counted(read, 'record')} in, ${written.toLocaleString('en')} out.`);
}
