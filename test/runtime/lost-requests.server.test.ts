import { setTimeout as sleep } from 'node:timers/promises';
import { ApiKey, type Cut, startKafka, type TestKafka } from '@rxactly/testing/servers';
import { OutcomeUnknownError } from 'rxactly';
import { beforeAll, expect } from 'vitest';
import { counting, entries, ledger } from './ledger';
import { gate, testOn, until } from './scene';

const ID_EXPIRY_MS = 3000;

let kafka: TestKafka;
beforeAll(async () => {
  kafka = await startKafka({
    proxied: true,
    settings: {
      'transactional.id.expiration.ms': ID_EXPIRY_MS,
      'transaction.remove.expired.transaction.cleanup.interval.ms': 250,
    },
  });
  return () => kafka.stop();
});
// One at a time, since the proxy cuts whoever sends next.
const test = testOn(() => kafka);

const REQUESTS = ['AddPartitionsToTxn', 'Produce', 'AddOffsetsToTxn', 'TxnOffsetCommit', 'EndTxn'] as const;

test.for(['drop-request', 'lose-reply'] satisfies Cut[])(
  'a cut at each request of a commit loses and doubles nothing: %s',
  async (cut, { scene }) => {
    await scene.create(2);
    await scene.run(ledger(scene.name, counting()));
    for (const request of REQUESTS) {
      await scene.send(40);
      await scene.untilDone();
      const { settled } = kafka.proxy.cutNext(ApiKey[request], cut);
      await scene.send(40);
      await settled;
      await scene.expectExactlyOnce();
    }
  },
);

test('a request of one commit that arrives during later ones does no harm', async ({ scene }) => {
  await scene.create(2);
  await scene.run(ledger(scene.name, counting()));
  const stopLoad = scene.load();
  for (const request of REQUESTS) {
    await scene.untilDone();
    const { opened, open } = gate();
    const { happened, settled } = kafka.proxy.cutNext(ApiKey[request], { deliverAfter: opened });
    await happened;
    await scene.send(40);
    await scene.untilDone();

    // The next commit's last request is held too, so that the late one lands in an open transaction.
    const next = kafka.proxy.cutNext(ApiKey.EndTxn, { deliverAfter: settled });
    await next.happened;
    open();
    await next.settled;
  }
  await stopLoad();
  await scene.expectExactlyOnce();
});

test("an app at 'latest' whose first commit is lost goes back to where it began", async ({ scene }) => {
  await scene.create(1);
  await scene.send(5);
  const { happened } = kafka.proxy.cutNext(ApiKey.TxnOffsetCommit, 'drop-request');
  // Its tasks start a second late, after the records that it must not skip.
  kafka.proxy.cutNext(ApiKey.JoinGroup, 'drop-request');
  const app = await scene.run(ledger(scene.name), {
    startAt: 'latest',
    kafka: { ...scene.kafka, retry: { initialRetryTime: 1000 } },
  });
  await scene.send(5);
  await happened;
  await scene.expectExactlyOnce(scene.sent.slice(5));
  expect(app.status().recoveries).toBeGreaterThan(0);
});

test('an idle app whose transactional id has expired goes on', async ({ scene }) => {
  await scene.create(1);
  const app = await scene.run(ledger(scene.name, counting()));
  await scene.send(40);
  await scene.untilDone();
  const { recoveries } = app.status();
  await until(async () => {
    await sleep(ID_EXPIRY_MS + 1000);
    await scene.send(40);
    await scene.untilDone();
    expect(app.status().recoveries).toBeGreaterThan(recoveries);
  });
  await scene.expectExactlyOnce();
});

test('send() says so when it cannot tell whether it committed, and the next one works', async ({ scene }) => {
  await scene.create(1);
  const app = await scene.run(ledger(scene.name), { kafka: { ...scene.kafka, retry: { retries: 1 } } });
  await until(() => expect(app.status().commits).toBe(1));
  const send = (id: number) => app.send(entries(scene.output), { key: 'a', value: { id } });

  kafka.proxy.cutNext(ApiKey.EndTxn, 'lose-reply');
  await send(0);
  kafka.proxy.cutNext(ApiKey.EndTxn, 'lose-reply');
  kafka.proxy.cutNext(ApiKey.EndTxn, 'lose-reply'); // its retry
  await expect(send(1)).rejects.toBeInstanceOf(OutcomeUnknownError);
  await send(2);
  await until(async () => expect(await scene.ids()).toEqual([0, 1, 2]));
});
