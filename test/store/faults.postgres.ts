import { once } from "node:events";
import { createServer } from "node:net";
import { inspect } from "node:util";
import pg from "pg";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { POSTGRES_PASSWORD, queryPostgres, startPostgres } from "../support/postgres.ts";
import { failureOf, keyOf, open, START, said, textsAt } from "./support.ts";

const server = await startPostgres();
afterAll(() => server.stop());

async function expectFailure(promise, words) {
  const error = await failureOf(promise);
  expect(error).toMatchObject({ code: "store_failed", message: expect.stringMatching(words) });
  expect(inspect(error, { depth: 10 })).not.toContain(POSTGRES_PASSWORD);
}

async function started() {
  const url = await server.createDatabase();
  const store = await open(url);
  return { url, store, session: await store.create(keyOf("a"), START, said(["one"])) };
}

it("names what is wrong with a URL, and never its password", async () => {
  const withPassword = (ending) => server.url.replace(POSTGRES_PASSWORD, POSTGRES_PASSWORD + ending);
  await expectFailure(openStore(withPassword("2")), /Check the user and the password/);
  for (const ending of ["/x", "#x", "?x"]) await expectFailure(openStore(withPassword(ending)), /percent-encode/);
  await expectFailure(openStore(`${server.url}_missing?password=${POSTGRES_PASSWORD}`), /Create the database/);
  await expectFailure(openStore(`${server.url}?sslrootcert=/missing.pem`), /missing\.pem/);
  await expectFailure(openStore(await server.createDatabase("encoding 'LATIN1'")), /UTF8/);
});

it("refuses another program's database and a newer store, untouched", async () => {
  const foreign = await server.createDatabase();
  await queryPostgres(foreign, "create table invoices (id integer)");
  await expectFailure(openStore(foreign), /another program's/);
  const tables = await queryPostgres(foreign, "select tablename from pg_tables where schemaname = 'public'");
  expect(tables).toEqual([{ tablename: "invoices" }]);

  await queryPostgres(foreign, "create schema own");
  const url = `${foreign}?options=-csearch_path%3Down`;
  await open(url);
  await queryPostgres(url, "update throughline set version = 99");
  await expectFailure(openStore(url), /newer Throughline/);
  expect(await queryPostgres(url, "select version from throughline")).toEqual([{ version: 99 }]);
});

it("reports a server that is down, and goes on when it is back", async () => {
  const { url, store, session } = await started();
  await server.down();
  await expectFailure(store.append(session, said(["lost"])), /server is (running|up)/);
  await expectFailure(openStore(url), /can't be reached/);
  await server.up();
  expect(await textsAt(store, (await store.append(session, said(["two"]))).head)).toEqual(["one", "two"]);
});

it("keeps every acknowledged write through a crash of the server", async () => {
  const { store } = await started();
  const first = await Promise.all([1, 2, 3, 4].map((id) => store.create(keyOf(`s${id}`), START, said(["0"]))));
  const writeUntilFailure = (session) =>
    store.append(session, said([`${session.head.seq}`])).then(writeUntilFailure, (error) => ({ session, error }));
  const [stopped] = await Promise.all([Promise.all(first.map(writeUntilFailure)), server.restart("immediate")]);
  for (const { session, error } of stopped) {
    expect(error.code).toBe("store_failed");
    const texts = await textsAt(store, (await store.session(session)).head);
    expect(texts.length).toBeGreaterThanOrEqual(session.head.seq);
    expect(texts).toEqual(texts.map((_, index) => `${index}`));
  }
});

it("reports a read-only database and a full disk, and goes on when they are mended", async () => {
  const { url, store, session } = await started();
  await expectFailure(
    (await open(`${url}?options=-cdefault_transaction_read_only%3Don`)).append(session, said(["lost"])),
    /read-only/,
  );
  await queryPostgres(
    url,
    `create function no_room() returns trigger language plpgsql as 'begin raise disk_full; end';
     create trigger no_room before insert on passages execute function no_room()`,
  );
  await expectFailure(store.append(session, said(["lost"])), /Free some space/);
  await queryPostgres(url, "drop trigger no_room on passages");
  expect(await textsAt(store, (await store.append(session, said(["two"]))).head)).toEqual(["one", "two"]);
});

it("gives up on a lock that is never released, and on a server that never answers", async () => {
  const { url, store, session } = await started();
  const other = new pg.Client(url);
  await other.connect();
  await other.query("begin; select from sessions for update");
  const silent = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => void silent.close());
  await Promise.all([
    expectFailure(store.append(session, said(["lost"])), /locked by another client/),
    expectFailure(openStore(`postgres://ann:dummy@127.0.0.1:${silent.address().port}/x`), /can't be reached/),
  ]);
  await other.end();
  expect((await store.append(session, said(["two"]))).head.seq).toBe(2);
});

it("fails a ping promptly while the database is locked, read-only or frozen, whatever is waiting", async () => {
  const { url, store } = await started();
  await expectFailure((await open(`${url}?options=-cdefault_transaction_read_only%3Don`)).ping(2000), /read-only/);
  const other = new pg.Client(url);
  await other.connect();
  await other.query("begin; lock table messages");
  const waiting = Array.from({ length: 12 }, (_, id) => store.create(keyOf(`s${id}`), START, said(["hi"])));
  await expectFailure(store.ping(500), /locked/);
  await other.end();
  await Promise.all(waiting);
  await store.ping(2000);

  const [{ pid }] = await queryPostgres(
    url,
    "select pid from pg_stat_activity where datname = current_database() and query like 'begin%pinged%'",
  );
  process.kill(pid, "SIGSTOP");
  await expectFailure(store.ping(100), /didn't answer/).finally(() => process.kill(pid, "SIGCONT"));
  await store.ping(2000);
});

it("leaves no row of a tree of sessions that are forgotten at once", async () => {
  const { url, store, session } = await started();
  const sessions = [await store.fork(session, session.head, { entries: [{ kind: "pin", data: 1 }] })];
  for (const id of "bcdef") {
    sessions.push(await store.create(keyOf(id), { ...START, from: sessions.at(-1).head }, said([id])));
  }
  await Promise.all(sessions.map((each) => store.forget(each)));
  for (const table of ["sessions", "strands", "threads", "messages", "entries", "passages"]) {
    expect(await queryPostgres(url, `select * from ${table}`)).toEqual([]);
  }
});
