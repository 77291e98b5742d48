import { expect, onTestFinished, test } from 'vitest';
import { startSchemaRegistry } from '../../src/servers';

test("the Schema Registry serves Confluent's API until it is stopped", { timeout: 300_000 }, async () => {
  const registry = await startSchemaRegistry();
  onTestFinished(() => registry.stop());
  await fetch(`${registry.url}/subjects/orders-value/versions`, {
    method: 'POST',
    headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
    body: JSON.stringify({ schema: '"string"' }),
  });
  expect(await (await fetch(`${registry.url}/subjects`)).json()).toEqual(['orders-value']);

  await registry.stop();
  await expect(fetch(`${registry.url}/subjects`)).rejects.toThrow();
});
