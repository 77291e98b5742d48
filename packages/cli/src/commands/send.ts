import { CodecError } from '@rxactly/core/errors';
import { prepareCodec, prepareCodecs } from '@rxactly/core/output/destinations';
import { connect } from '@rxactly/kafka/run';
import { listed, loadAppFile } from '../app-file';
import { kafkaOf, loadConfig } from '../config';
import { UsageError } from '../failure';
import type { ClusterFlags } from '../flags';
import { KnownTopics } from '../records/known-topics';
import { checkLineFlags, type LineFlags } from '../records/line-parser';
import { lineError, readInput } from '../records/lines';
import { prepareOffline, rawTopic, readRecords } from '../records/read-records';
import { counted, print, printJson, remark, remarkingLogger, withProgress } from '../terminal';

interface SendFlags extends ClusterFlags, LineFlags {
  readonly dryRun?: boolean;
}

export async function send(app: string, name: string, path: string | undefined, flags: SendFlags): Promise<void> {
  const config = await loadConfig(flags);
  const kafka = flags.dryRun ? undefined : kafkaOf(flags, config);
  const appFile = await loadAppFile(app, flags);
  const known = new KnownTopics(appFile);
  const topic = known.find(name);
  if (known.isInternal(name)) throw new UsageError(`Topic "${name}" is internal, and only its app may write it.`);
  if (!topic)
    throw new UsageError(
      `${app} has no codecs for topic "${name}". Export its topic(), or pick from ${listed(known.names)}.`,
    );
  checkLineFlags([name], flags);
  if ((path ?? '-') === '-' && process.stdin.isTTY) remark('Type one JSON value per line, and then Ctrl-D.');
  const file = await readInput(path ?? '-');
  const codecs = await prepareCodecs(kafka ? prepareCodec : prepareOffline, topic, name, 'write');

  const count = await withProgress(`Checking ${file.name}`, async (update) => {
    const reading = { topic: name, codecs, flags, keyedStep: known.keyedStepAfter(name), checksSchema: true };
    const { records, lines } = readRecords(file, reading);
    if (!kafka) return records.length;
    update(`Sending ${counted(records.length, 'record')}`);
    // Under an app's name, so that the app's own ACLs cover the transactional id.
    const client = await connect({ kafka, name: appFile.topologies[0]?.name, logger: remarkingLogger });
    const raw = rawTopic(topic);
    let index = 0;
    try {
      await client.transaction(async (transaction) => {
        for (; index < records.length; index++) await transaction.send(raw, records[index]);
      });
    } catch (error) {
      throw error instanceof CodecError && index < records.length ? lineError(file.name, lines[index], error) : error;
    } finally {
      await client.stop();
    }
    return records.length;
  });
  if (flags.json) return printJson({ topic: name, checked: count, sent: kafka ? count : 0 });
  return print(`${kafka ? 'Sent' : 'Would send'} ${counted(count, 'record')} to "${name}".`);
}
