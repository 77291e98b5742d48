import { beforeAll, describe } from 'vitest';
import { databasePermissionsBehave } from './security/database-permissions';
import { loginsBehave } from './security/logins';
import { permissionsBehave } from './security/permissions';
import { type SecuredKafka, startSecuredKafka } from './security/secured-kafka';
import { tlsBehaves } from './security/tls';

// One file, so that all share one broker.
let kafka: SecuredKafka;
beforeAll(async () => {
  kafka = await startSecuredKafka();
  return () => kafka.stop();
});

describe('TLS', () => tlsBehaves(() => kafka));
describe('logins', () => loginsBehave(() => kafka));
describe('permissions', () => permissionsBehave(() => kafka));
describe('permissions with a pattern, a global table and a database', () => databasePermissionsBehave(() => kafka));
