import { startKafka } from './kafka';

/** Starts the shared broker, unless `RXACTLY_TEST_BROKERS` names one. Test workers inherit the variable. */
export default async function setUp(): Promise<(() => Promise<void>) | undefined> {
  if (process.env.RXACTLY_TEST_BROKERS) return undefined;
  const kafka = await startKafka();
  process.env.RXACTLY_TEST_BROKERS = kafka.brokers.join();
  return () => kafka.stop();
}
