import { testApp } from 'rxactly/testing';
import type { Bank } from './bank';
import type { Venue } from './demo';

export async function embeddedVenue(bank: Bank): Promise<Venue> {
  const app = await testApp(bank.processor, { partitions: 4 });
  let crashes = 0;
  return {
    description: 'the embedded log (for Kafka: npm start -- --brokers HOST:PORT)',
    send: (topic, messages) => app.send(topic, messages),
    async crashDuring(transfers) {
      // The two worst moments, in turn: all is written but not committed, or committed without the processor knowing.
      const fault = crashes++ % 2 === 0 ? ({ request: 'lost' } as const) : ({ reply: 'lost' } as const);
      app.cluster.setFaults({ request: ({ kind }) => (kind === 'EndTxn' ? fault : undefined) });
      await app.send(bank.transfers, transfers);
      app.cluster.setFaults({});
      await app.crash();
    },
    ledgerWhen: async () => app.read(bank.ledger),
    close: () => app.stop(),
  };
}
