/** The broker that all `*.server.test.ts` files share. Give topics and groups unique names, and leave it running. */
export function sharedBrokers(): string[] {
  const brokers = process.env.RXACTLY_TEST_BROKERS;
  if (!brokers) throw new Error('No shared broker is running. A test that needs it must be named *.server.test.ts.');
  return brokers.split(',');
}
