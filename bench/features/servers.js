import { readFile } from 'node:fs/promises';
import { tsImport } from 'tsx/esm/api';

const source = (path) => tsImport(`../../packages/${path}.ts`, import.meta.url);

/** The options that give a server's address. */
export const ADDRESSES = ['brokers', 'tls-brokers', 'ca', 'registry', 'postgres', 'mysql', 'redis'];

/** Starts what is needed and was not given. Gives each server's settings, as plain data. */
export async function openServers(needs, given) {
  const starters = await source('testing/src/servers/index');
  const started = [];
  const own = async (starting) => started[started.push(await starting) - 1];
  const servers = {};

  if (given.brokers) {
    servers.kafka = { brokers: given.brokers.split(',') };
    const ssl = given.ca ? { ca: await readFile(given.ca, 'utf8') } : true;
    if (given['tls-brokers']) servers.tls = { brokers: given['tls-brokers'].split(','), ssl };
  } else if (needs.has('tls')) {
    const { ca, broker } = await (await source('kafka/test/security/certificates')).makeCertificates();
    const settings = {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.key': broker.key,
      'ssl.keystore.certificate.chain': broker.cert,
    };
    const kafka = await own(starters.startKafka({ listeners: { TLS: 'SSL' }, settings }));
    servers.kafka = { brokers: kafka.brokers };
    servers.tls = { brokers: kafka.brokersOn('TLS'), ssl: { ca } };
  } else servers.kafka = { brokers: (await own(starters.startKafka())).brokers };

  const others = {
    registry: starters.startSchemaRegistry,
    postgres: starters.startPostgres,
    mysql: starters.startMysql,
    redis: starters.startRedis,
  };
  for (const [name, start] of Object.entries(others))
    if (needs.has(name)) servers[name] = given[name] ?? (await own(start())).url;

  return { servers, stop: () => Promise.all(started.map((server) => server.stop())) };
}
