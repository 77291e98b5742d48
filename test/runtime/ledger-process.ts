// A ledger in a process of its own, for tests that kill, suspend or block one. It prints a line of JSON per event.
import { stat } from 'node:fs/promises';
import { isWorker, mapAsync, RecordError, run, type RunOptions, tap } from '../../src/index';
import { counting, type Entry, ledger, pass, type Step } from './ledger';

export interface ProcessSetting {
  name: string;
  options: RunOptions;
  block?: { ids: number[]; ms: number; when: 'at once' | 'after an await'; how: 'spinning' | 'sleeping' };
  /** What a worker does wrong. */
  mishap?: 'throws on a record' | 'exits on a record' | 'exits before run';
}

const { name, options, block, mishap } = JSON.parse(process.argv[2]) as ProcessSetting;
const tell = (event: string, more = {}) => console.log(JSON.stringify({ event, pid: process.pid, isWorker, ...more }));

function blockOn(entry: Entry) {
  if (!block?.ids.includes(entry.id)) return entry;
  tell('blocking');
  if (block.how === 'sleeping') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, block.ms);
  else for (const end = Date.now() + block.ms; Date.now() < end;);
  return entry;
}

let hasWorked = false;
const watch: Step = tap(() => {
  if (isWorker && mishap === 'throws on a record') throw new RangeError('too large');
  if (isWorker && mishap === 'exits on a record') process.exit(3);
  if (!hasWorked) tell('working');
  hasWorked = true;
});
const blocking: Step =
  block?.when === 'at once'
    ? tap(blockOn)
    : mapAsync((entry) => stat('.').then(() => blockOn(entry)), { name: 'crunch' });

tell('before run');
if (isWorker && mishap === 'exits before run') process.exit(2);
const app = await run(ledger(name, block ? blocking : options.workers ? watch : pass, counting()), {
  ...options,
  handleSignals: true,
  logger: { warn: (message) => tell('warning', { message }), error: () => {} },
});
tell('after run');
app.state$.subscribe((state) => tell(state));
app.done.catch((error: Error) => {
  const place = error instanceof RecordError ? { topic: error.topic, cause: (error.cause as Error).message } : {};
  tell('failure', { name: error.name, message: error.message, ...place });
  process.exitCode = 1;
});
