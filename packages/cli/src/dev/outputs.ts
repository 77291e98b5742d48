import type { EmbeddedCluster } from '@rxactly/core/embedded/index';
import type { TopicPartition } from '@rxactly/core/log/index';
import { prepareCodecs } from '@rxactly/core/output/destinations';
import { originOf } from '@rxactly/core/policies/letter-headers';
import type { RawRecord } from '@rxactly/core/records/raw-record';
import { toJsonForm } from '../records/json-forms';
import type { KnownTopics } from '../records/known-topics';
import { causeOf } from '../records/letters';
import { prepareOffline } from '../records/read-records';
import { contentsJson, recordJson, recordText, showing } from '../records/show-record';
import { harmless, printAll } from '../terminal';
import { type Input, lineOf } from './inputs';
import type { Received } from './stand-ins';

const LINES_PER_WRITE = 1000;

/** Prints all that the app has committed, topic by topic, and gives the count. */
export async function printOutputs(
  cluster: EmbeddedCluster,
  known: KnownTopics,
  inputs: readonly Input[],
  { json }: { readonly json?: boolean },
): Promise<number> {
  let count = 0;
  for (const { name, partitions } of cluster.describeTopics().filter(({ name }) => !known.isInternal(name))) {
    const topic = known.find(name);
    const show = showing(topic && (await prepareCodecs(prepareOffline, topic, name, 'read')));
    const lineFor = async (place: TopicPartition, record: RawRecord): Promise<string> => {
      if (json) return recordJson(place, record, await show(record));
      const origin = !topic && originOf(record.headers);
      if (!origin) return recordText(name, record, await show(record));
      const { from, step, error } = causeOf(record, origin);
      return harmless(`${name}  ${lineOf(inputs, from) ?? from.topic} failed in step "${step}": ${error}`);
    };
    for (let partition = 0; partition < partitions; partition++) {
      const place = { topic: name, partition };
      const records = writtenBy(cluster, place, inputs);
      count += records.length;
      for (let start = 0; start < records.length; start += LINES_PER_WRITE)
        await printAll(
          await Promise.all(records.slice(start, start + LINES_PER_WRITE).map((one) => lineFor(place, one))),
        );
    }
  }
  return count;
}

/** What the database sinks would have been given. */
export async function printReceived(
  received: readonly Received[],
  { json }: { readonly json?: boolean },
): Promise<void> {
  const lineFor = ({ sink, record: { key, value, timestamp, headers } }: Received): string => {
    const shown = { key: toJsonForm(key), value: toJsonForm(value) };
    if (!json) return recordText(`sink ${sink}`, { headers }, shown);
    return `{"sink":${JSON.stringify(sink)},"timestamp":${timestamp},${contentsJson(shown, headers)}}`;
  };
  for (let start = 0; start < received.length; start += LINES_PER_WRITE)
    await printAll(received.slice(start, start + LINES_PER_WRITE).map(lineFor));
}

/** An input may be an output too. */
function writtenBy(cluster: EmbeddedCluster, place: TopicPartition, inputs: readonly Input[]): RawRecord[] {
  const shares = inputs.flatMap(({ topic, fed }) => (topic.name === place.topic && fed.at(place.partition)) || []);
  if (shares.reduce((sum, { indexes }) => sum + indexes.length, 0) === cluster.offset(place, 'end')) return [];
  const isFed = (at: number): boolean =>
    shares.some(({ offset, indexes }) => at >= offset && at < offset + indexes.length);
  return cluster.read(place).filter(({ offset }) => !isFed(offset));
}
