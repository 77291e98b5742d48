// Running totals per account in PostgreSQL or MySQL, for database-app.js and database-sink.js.

/** Opens a pool on the URL, and creates the table. `add` gets `[account, n, cents]` rows, one per account. */
export function openTotals(url, table) {
  return url.startsWith('mysql:') ? inMysql(url, table) : inPostgres(url, table);
}

export function sumsOf(payments) {
  const sums = new Map();
  for (const { account, cents } of payments) {
    if (!sums.has(account)) sums.set(account, [account, 0, 0]);
    const sum = sums.get(account);
    sum[1]++;
    sum[2] += cents;
  }
  return [...sums.values()];
}

async function inPostgres(connectionString, name) {
  const [{ Pool, escapeIdentifier }, { postgres }] = await Promise.all([import('pg'), import('rxactly/postgres')]);
  const pool = new Pool({ connectionString });
  const table = escapeIdentifier(name);
  // Instances start together, and IF NOT EXISTS alone would let them collide.
  await pool.query(`SELECT pg_advisory_xact_lock(1);
    CREATE TABLE IF NOT EXISTS ${table} (account TEXT PRIMARY KEY, n BIGINT NOT NULL, total BIGINT NOT NULL)`);
  const upsert = `INSERT INTO ${table} AS t SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[])
    ON CONFLICT (account) DO UPDATE SET n = t.n + EXCLUDED.n, total = t.total + EXCLUDED.total`;
  const columnsOf = (sums) => [0, 1, 2].map((index) => sums.map((sum) => sum[index]));
  return {
    pool,
    table,
    db: postgres(pool),
    connect: () => pool.connect(),
    add: (tx, sums) => tx.query(upsert, columnsOf(sums)),
    addAndRead: async (tx, sums) => (await tx.query(`${upsert} RETURNING *`, columnsOf(sums))).rows,
    rows: async (statement) => (await pool.query(statement)).rows,
    noteId: (tx, ids, id) => tx.query(`INSERT INTO ${ids} VALUES ($1)`, [id]),
  };
}

async function inMysql(uri, name) {
  const [{ createPool }, { mysql }] = await Promise.all([import('mysql2/promise'), import('rxactly/mysql')]);
  const pool = createPool({ uri });
  const table = pool.escapeId(name, true);
  await pool.query(
    `CREATE TABLE IF NOT EXISTS ${table} (account VARCHAR(64) PRIMARY KEY, n BIGINT NOT NULL, total BIGINT NOT NULL)`,
  );
  const add = (tx, sums) =>
    tx.query(`INSERT INTO ${table} VALUES ? ON DUPLICATE KEY UPDATE n = n + VALUES(n), total = total + VALUES(total)`, [
      sums,
    ]);
  return {
    pool,
    table,
    db: mysql(pool),
    connect: () => pool.getConnection(),
    add,
    async addAndRead(tx, sums) {
      await add(tx, sums);
      return (await tx.query(`SELECT * FROM ${table} WHERE account IN (?)`, [sums.map(([account]) => account)]))[0];
    },
    rows: async (statement) => (await pool.query(statement))[0],
    noteId: (tx, ids, id) => tx.query(`INSERT INTO ${ids} VALUES (?)`, [id]),
  };
}
