import { RxactlyError } from '@rxactly/core/errors';
import { partitionOfKey } from '@rxactly/core/output/destination';
import type { TestApp } from '@rxactly/testing';
import { lineError } from '../records/lines';
import type { Input } from './inputs';

/** Kafka's default, less what a batch adds. */
const LARGEST_RECORD_BYTES = 1_048_400;
const LONGEST_WAIT_MS = 300_000;
const STEP_MS = 1000;

/** File after file, each to its end. Neighbours whose records have timestamps are read together, in order of time. */
export async function feed(app: TestApp<unknown>, inputs: readonly Input[]): Promise<void> {
  const isTimed = (input: Input | undefined): boolean => input?.records.at(0)?.timestamp !== undefined;
  for (const [index, input] of inputs.entries()) {
    append(app, input);
    if (isTimed(input) && isTimed(inputs[index + 1])) continue;
    // An app that starts on a backlog knows of all its topics before it takes a record from one.
    if (isTimed(input) && isTimed(inputs[index - 1])) await app.crash();
    await finishCalls(app);
  }
}

/** Lets virtual time pass while a record is unfinished, as one is during the delay of RxJS's `retry`. */
export async function finishCalls(app: TestApp<unknown>): Promise<void> {
  await app.advance(0);
  for (let waitedMs = 0; ; waitedMs += STEP_MS) {
    const task = app
      .status()
      .tasks.find(({ waitingIn, inputs }) => waitingIn.length > 0 || inputs.some(({ lag }) => lag > 0));
    if (!task) return;
    if (waitedMs >= LONGEST_WAIT_MS) {
      const where = task.waitingIn.length > 0 ? ` in step "${task.waitingIn.join('" or "')}"` : '';
      throw new RxactlyError(`Task ${task.id} is still held up${where} after five minutes of virtual time.`);
    }
    await app.advance(STEP_MS);
  }
}

function append(app: TestApp<unknown>, { topic, file, records, lines, fed }: Input): void {
  const [info] = app.cluster.describeTopics([topic.name]);
  const shares = Array.from({ length: info.partitions }, (): number[] => []);
  records.forEach(({ key, value }, index) => {
    if ((key?.length ?? 0) + (value?.length ?? 0) > LARGEST_RECORD_BYTES)
      throw lineError(file, lines[index], 'The record is over the 1 MB that a topic takes by default.');
    shares[key ? partitionOfKey(info, key, 0, key.length, topic.partitioner) : index % shares.length].push(index);
  });
  const now = app.now();
  shares.forEach((indexes, partition) => {
    const share = indexes.map((index) => ({ ...records[index], timestamp: records[index].timestamp ?? now }));
    fed.push({ indexes, offset: app.cluster.append({ topic: topic.name, partition }, share) });
  });
}
