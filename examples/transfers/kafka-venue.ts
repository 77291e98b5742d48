import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { connect } from 'rxactly';
import type { LedgerLine } from './audit';
import type { Bank } from './bank';
import type { Venue } from './demo';

const PATIENCE_MS = 60_000;
const PER_SEND = 50;

/** Makes the bank's topics, runs its processor as a child process, and removes the topics at the end. */
export async function kafkaVenue(bank: Bank, brokers: string[]): Promise<Venue> {
  const { name } = bank.processor;
  const client = await connect({ kafka: { brokers } });
  const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).admin();
  const topics = [bank.transfers, bank.credits, bank.ledger].map((one) => ({ topic: one.name, numPartitions: 4 }));
  await admin.createTopics({ topics, waitForLeaders: false });
  const stateDir = await mkdtemp(join(tmpdir(), `${name}-`));

  const ledger: LedgerLine[] = [];
  let failure: unknown;
  client.observe(bank.ledger, { startAt: 'earliest' }).subscribe({
    next: (line) => ledger.push(line),
    error: (error) => (failure = error),
  });

  const startProcessor = (): ChildProcess =>
    fork(new URL('processor.ts', import.meta.url), [name, brokers.join(','), stateDir]).on('exit', (code) => {
      if (code !== null) failure ??= new Error(`The processor ended by itself, with code ${code}.`);
    });
  let processor = startProcessor();

  const kill = async (): Promise<void> => {
    if (processor.kill('SIGKILL')) await once(processor, 'exit');
  };
  const ledgerWhen: Venue['ledgerWhen'] = async (isComplete) => {
    for (const began = Date.now(); !isComplete(ledger) && Date.now() - began < PATIENCE_MS; await sleep(5)) {
      if (failure) throw failure;
    }
    return ledger;
  };

  return {
    description: `Kafka at ${brokers.join(', ')}, with a processor that is killed by SIGKILL`,
    send: (topic, messages) => client.send(topic, messages),
    ledgerWhen,
    async crashDuring(transfers) {
      const middle = transfers.length >> 1;
      await client.send(bank.transfers, transfers.slice(0, middle));
      // Only a processor that is at work is worth killing.
      await ledgerWhen(() => ledger.some(({ value }) => value.id === transfers[middle - 1].value.id));
      const crashAt = middle + PER_SEND * Math.floor(Math.random() * 8);
      for (let start = middle; start < transfers.length; start += PER_SEND) {
        await client.send(bank.transfers, transfers.slice(start, start + PER_SEND));
        if (start === crashAt) await sleep(Math.random() * 10).then(kill);
      }
      processor = startProcessor();
    },
    async close() {
      await kill();
      await client.stop();
      await admin.deleteTopics({ topics: (await admin.listTopics()).filter((topic) => topic.startsWith(`${name}.`)) });
      await admin.disconnect();
      await rm(stateDir, { recursive: true });
    },
  };
}
