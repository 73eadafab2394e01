import { Kysely, PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, sql } from "kysely";
import pg from "pg";
import { messageOf, ThroughlineError } from "../error.ts";
import { type Backend, type IndexedPassage, LOCK_WAIT_MILLISECONDS } from "./backend.ts";
import { type Connection, createDriver } from "./driver.ts";
import type { Database, Tables } from "./tables.ts";

const CONNECT_MILLISECONDS = 10_000;
const QUERY_MILLISECONDS = 60_000;

/** Set for each transaction, which a connection pooler allows. A replica that freezes in one soon loses its locks. */
const BEGIN = `begin isolation level read committed;
  set local lock_timeout = ${LOCK_WAIT_MILLISECONDS};
  set local idle_in_transaction_session_timeout = ${QUERY_MILLISECONDS}`;

/** By the beginning of the SQLSTATE. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^28/, "refused the login. Check the user and the password"],
  [/^3D/, "doesn't exist. Create the database, or check its name"],
  [/^(42501|3F)/, "is closed to this user. Grant the user the right to create and change tables in its schema"],
  [/^25006/, "is read-only. Connect to the primary server, or allow writes"],
  [/^53100/, "can't grow because the server's disk is full. Free some space, then try again"],
  [/^53300/, "has no connection to spare. Raise max_connections or run fewer replicas"],
  [/^(55P03|40P01)/, "is locked by another client. End its transaction or let it finish, then try again"],
  [/^(XX00[12]|42P01)/, "is damaged. Restore it from a backup"],
  [/^(08|57P)/, "is restarting or has dropped the connection. Try again once the server is up"],
];

/** Unlike psql, `pg` verifies the certificate whenever it uses TLS. */
const CERTIFICATE = /certificate|\bcert's\b/i;

function explain(name: string, error: unknown): ThroughlineError {
  if (error instanceof ThroughlineError) return error;
  const advice =
    error instanceof pg.DatabaseError
      ? (ADVICE.find(([codes]) => codes.test(error.code ?? ""))?.[1] ?? "failed. See the server's log")
      : CERTIFICATE.test(messageOf(error))
        ? "has a TLS certificate that can't be verified, which sslmode=require asks for here. Add sslrootcert=FILE to the URL, or use sslmode=no-verify"
        : "can't be reached. Check the URL and that the server is running, then try again";
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return new ThroughlineError("store_failed", `The store ${name} ${advice} (${reason}).`, { cause: error });
}

/** The URL without its password and parameters, which can hold one too. */
function publicName(url: string): string {
  // The user is taken off first, because `URL` refuses one without a host, which is how a socket is named.
  const parsed = URL.parse(url.replace(/\/\/[^/?#]*@/, "//"));
  // An @ further on means that a bare / ? or # in the password has made a host out of its first half.
  if (parsed && !`${parsed.pathname}${parsed.hash}${[...parsed.searchParams.keys()]}`.includes("@")) {
    return `${parsed.protocol}//${parsed.host}${parsed.pathname}`;
  }
  throw new ThroughlineError(
    "store_failed",
    "The store's URL can't be read. Write postgres://user:password@host:port/database, and percent-encode any / ? # or @ in the password.",
  );
}

async function connect(pool: pg.Pool): Promise<Connection> {
  const client = await pool.connect();
  let failed = false;
  return {
    async query(text, parameters) {
      try {
        return (await client.query(text, [...parameters])).rows ?? [];
      } catch (error) {
        failed = true;
        throw error;
      }
    },
    async rollback() {
      failed ||= await client.query("rollback").then(
        () => false,
        () => true,
      );
    },
    release: () => client.release(failed),
  };
}

async function addPassages(transaction: Database, passages: readonly IndexedPassage[]): Promise<void> {
  await sql`
    insert into passages (strand, generation, seq, start, stop, terms)
    select strand, generation, seq, start, stop, array_to_tsvector(string_to_array(terms, ' '))
    from json_to_recordset(${JSON.stringify(passages)})
      as given (strand text, generation integer, seq integer, start integer, stop integer, terms text)
  `.execute(transaction);
}

async function tableNames(db: Database): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    select relname as name from pg_class
    where relnamespace = (select oid from pg_namespace where nspname = current_schema()) and relkind in ('r', 'p')
      and not exists (select from pg_depend where objid = pg_class.oid and deptype = 'e')`.execute(db);
  return rows.map(({ name }) => name);
}

async function lock(transaction: Database, key: string, mode: "shared" | "exclusive"): Promise<void> {
  const take = sql.raw(mode === "shared" ? "pg_advisory_xact_lock_shared" : "pg_advisory_xact_lock");
  await sql`select ${take}(hashtext('throughline'), hashtext(${key}))`.execute(transaction);
}

function createPool(url: string, max?: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    max,
    fallback_application_name: "throughline",
    connectionTimeoutMillis: CONNECT_MILLISECONDS,
    query_timeout: QUERY_MILLISECONDS,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // Unheard, these events end the process. The pool drops the connection, and a query that was using it fails.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return pool;
}

async function ping(pool: pg.Pool, milliseconds: number): Promise<void> {
  const text = `begin; set local lock_timeout = ${Math.max(milliseconds, 1)};
    lock table sessions, strands, messages, entries, passages in row exclusive mode;
    update throughline set pinged = 1 - pinged; commit`;
  // The pool discards a connection whose query has failed or timed out.
  const query = { text, query_timeout: 2 * milliseconds };
  await pool.query(query);
}

export function postgresBackend(url: string): Backend {
  const name = publicName(url);
  const pool = createPool(url);
  // Writes that wait for a lock can take up the whole pool.
  const pings = createPool(url, 1);
  const close = async (): Promise<void> => void (await Promise.all([pool.end(), pings.end()]));
  const db = new Kysely<Tables>({
    dialect: {
      createAdapter: () => new PostgresAdapter(),
      createDriver: () => createDriver({ begin: BEGIN, connect: () => connect(pool), close }),
      createIntrospector: (kysely) => new PostgresIntrospector(kysely),
      createQueryCompiler: () => new PostgresQueryCompiler(),
    },
  });
  const attempt: Backend["attempt"] = (operation) =>
    operation().catch((error: unknown) => Promise.reject(explain(name, error)));
  return {
    db,
    name,
    types: { key: 'text collate "C"', serial: "bigint generated always as identity primary key" },
    fullTextSchema: [
      "alter table passages add column terms tsvector not null",
      "create index passages_by_term on passages using gin (terms)",
    ],
    fullTextTuning: [],
    now: sql`(extract(epoch from clock_timestamp()) * 1000)::float8`,
    attempt,
    // The server syncs in a process of its own and for many commits at once, so there is little to gain.
    unsynced: (write) => write(db),
    list: (values) => sql`(select unnest(${values}::text[]) as value)`,
    tableNames,
    async adopt() {
      const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
      const encoding = rows[0]?.server_encoding;
      if (encoding === "UTF8") return;
      throw new ThroughlineError(
        "store_failed",
        `The store ${name} is encoded in ${encoding}, which can't hold all text. Create the database with ENCODING 'UTF8'.`,
      );
    },
    lock,
    addPassages,
    holds(term, { prefix, latest }) {
      const held = sql<boolean>`terms @@ ${`'${term.replace(/['\\]/g, "\\$&")}'${prefix ? ":*" : ""}`}::tsquery`;
      // The sum keeps the planner from reading the whole table backwards in search of a rare term.
      const newest = sql<boolean>`id in (select id from passages where ${held} order by id + 0 desc limit ${latest})`;
      return latest === undefined ? held : newest;
    },
    erasing: { address: "ctid", rows: 2000 },
    // One step at a time among all replicas, so that the addresses which a step has read stay those of its rows.
    erase: (step) =>
      attempt(() => db.transaction().execute((held) => lock(held, "erasing", "exclusive").then(() => step(held)))),
    reserve: async () => {},
    // The server's files, log and backups are its administrator's; autovacuum reclaims the rows.
    scrub: async () => {},
    ping: (milliseconds) => attempt(() => ping(pings, milliseconds)),
    settle: async () => {},
  };
}
