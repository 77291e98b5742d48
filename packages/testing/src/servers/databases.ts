import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { startDatabase, type TestDatabase } from './database-host';
import { LOOPBACK } from './ports';
import { outputOf } from './program';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';

/** An empty PostgreSQL that trusts every user. */
export function startPostgres(): Promise<TestDatabase> {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  return startDatabase({
    name: 'PostgreSQL',
    container: { image: 'postgres:17-alpine', port: 5432, environment: { POSTGRES_HOST_AUTH_METHOD: 'trust' } },
    program: 'postgres',
    folders: versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
    condaPackage: 'postgresql',
    crashSignal: 'SIGQUIT',
    async prepare(folder, port, run) {
      const settings = ['--auth=trust', '--username=postgres', '--encoding=UTF8', '--no-locale', '--no-sync'];
      await outputOf('initdb', run('initdb', ['-D', folder, ...settings]));
      return ['-D', folder, '-h', LOOPBACK, '-p', String(port), '-k', folder];
    },
    url: (address) => `postgres://postgres@${address}/postgres`,
    async ping(url) {
      const client = new (await import('pg')).Client(url);
      await client.connect();
      await client.end();
    },
  });
}

/** MySQL or MariaDB, whichever `mysqld` is, with an empty database and a root that has no password. */
export function startMysql(): Promise<TestDatabase> {
  return startDatabase({
    name: 'MySQL',
    container: { image: 'mysql:8.4', port: 3306, environment: { MYSQL_ALLOW_EMPTY_PASSWORD: 'yes' } },
    program: 'mysqld',
    folders: ['/usr/sbin'],
    condaPackage: 'mysql-server',
    async prepare(folder, port, run) {
      const data = ['--no-defaults', `--datadir=${join(folder, 'data')}`];
      const isMariadb = (await outputOf('mysqld', run('mysqld', ['--version']))).includes('MariaDB');
      const install = isMariadb
        ? run('mariadb-install-db', [...data, '--auth-root-authentication-method=normal', '--skip-test-db'])
        : run('mysqld', [...data, '--initialize-insecure']);
      await outputOf('The set-up of MySQL', install);
      const address = [`--bind-address=${LOOPBACK}`, `--port=${port}`, `--socket=${join(folder, 'socket')}`];
      return [...data, ...address, '--character-set-server=utf8mb4', ...(isMariadb ? [] : ['--mysqlx=OFF'])];
    },
    url: (address) => `mysql://root@${address}/test`,
    async ping(url) {
      const connection = await (await import('mysql2/promise')).createConnection(new URL('/', url).href);
      await connection.query('CREATE DATABASE IF NOT EXISTS test').finally(() => connection.end());
    },
  });
}

/** An empty Redis that keeps what it has acknowledged through a crash. */
export function startRedis(): Promise<TestDatabase> {
  const durable = ['--appendonly', 'yes', '--appendfsync', 'always', '--save', ''];
  return startDatabase({
    name: 'Redis',
    container: { image: 'redis:7-alpine', port: 6379, command: durable },
    program: 'redis-server',
    condaPackage: 'redis-server',
    prepare: async (folder, port) => ['--bind', LOOPBACK, '--port', String(port), '--dir', folder, ...durable],
    url: (address) => `redis://${address}`,
    async ping(url) {
      const client = (await import('redis')).createClient({ url, socket: { reconnectStrategy: false } });
      await client.on('error', () => {}).connect();
      await client.dbSize().finally(() => client.destroy());
    },
  });
}
