import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { openStore } from "../../src/store/open.ts";
import { failureOf, keyOf, open, START, said, temporaryFolder, textsAt } from "./support.ts";

const NOBODY = 65534;
const newPath = () => join(temporaryFolder(), "store.db");
const failed = (words) => ({ code: "store_failed", message: expect.stringMatching(words) });

function connect(path) {
  const database = new (sqlite().DatabaseSync)(path);
  onTestFinished(() => database.isOpen && database.close());
  return database;
}

async function storeWith(path, texts) {
  const store = await openStore(path);
  const session = await store.create(keyOf("a"), START, said(texts));
  await store.close();
  return session;
}

/** Runs a script against the built package in a process of its own, and returns what it returns. */
async function inProcess(script, { limits = "true" } = {}) {
  const source = `
    import { chmodSync, copyFileSync, mkdirSync } from "node:fs";
    import { openStore } from ${JSON.stringify(new URL("../../dist/store/open.js", import.meta.url))};
    const key = { owner: "", id: "a" };
    const add = async (store, text) => store.append(await store.session(key), {
      messages: [{ role: "user", text: "", json: JSON.stringify({ content: text }), envelope: {}, hash: "h" }] });
    const failure = (promise) => promise.then(() => "none", ({ code, message }) => ({ code, message }));
    console.log(JSON.stringify(await (async () => { ${script} })()));`;
  const args = ["-c", `${limits} && exec "$@"`, "sh", process.execPath, "--input-type=module", "-e", source];
  const child = spawn("sh", args, { stdio: ["ignore", "pipe", "inherit"] });
  const [output] = await Promise.all([readAll(child.stdout), once(child, "exit")]);
  return JSON.parse(output);
}

describe("the store's files", () => {
  it("are private, as are the folders made for them", async () => {
    const path = join(temporaryFolder(), "new", "store.db");
    await (await open(path)).create(keyOf("a"), START);
    const modes = [dirname(path), path, `${path}-wal`, `${path}-shm`].map((name) => statSync(name).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  it("hold no trace of a forgotten session, while the store is still open elsewhere", async () => {
    const path = newPath();
    const [store, other] = [await open(path), await open(path)];
    let secret = await store.create(keyOf("quokka"), START, said(["shared"]));
    let kept = await other.create(keyOf("kept"), { ...START, from: secret.head });
    for (let turn = 0; turn < 20; turn++) {
      const text = `Quokka${turn} ${"quokkas ".repeat(turn ** 2)}`;
      const batch = { ...said([text]), entries: [{ kind: "pin", data: text }], notes: [{ text, createdAt: 1 }] };
      secret = await (turn % 5 ? store.append(secret, batch) : store.fork(secret, { ...secret.head, seq: 1 }, batch));
      kept = await other.append(kept, said([`wombat ${turn}`]));
    }
    const bytes = () => readdirSync(dirname(path)).map((name) => readFileSync(join(dirname(path), name), "latin1"));
    await store.forget(secret);
    expect((await other.occurrences(kept.head, "wombat")).length).toBe(20);
    expect(bytes().join()).toMatch(/wombat/);
    expect(/uokk/.test(bytes().join())).toBe(false);
  });

  it("take writes from processes that start together", async () => {
    const path = newPath();
    const writer = (name) => `
      const store = await openStore(${JSON.stringify(path)});
      await failure(store.create(key, { format: "openai-chat" }));
      const failures = new Set();
      for (let done = 0; done < 20; ) {
        const { code } = await failure(add(store, "${name}" + done));
        if (code) failures.add(code); else done++;
      }
      return [...failures].filter((code) => code !== "conflict");`;
    expect(await Promise.all(["x", "y"].map((name) => inProcess(writer(name))))).toEqual([[], []]);
    const store = await open(path);
    const texts = await textsAt(store, (await store.session(keyOf("a"))).head);
    expect([texts.length, new Set(texts).size]).toEqual([40, 40]);
  });
});

describe("what is not this version's store", () => {
  it.each([
    ["another program's database", (path) => connect(path).exec("create table sessions (id)"), /another program's/],
    ["a text file", (path) => writeFileSync(path, "Dear diary,\n".repeat(50)), /not a database/],
    [
      "a newer store",
      async (path) => {
        await storeWith(path, ["one"]);
        const database = connect(path);
        database.exec("update throughline set version = 99");
        database.close();
      },
      /newer Throughline.*Upgrade/,
    ],
  ])("is refused untouched: %s", async (_, make, words) => {
    const path = newPath();
    await make(path);
    const state = () => [readFileSync(path, "base64"), statSync(path).mode, readdirSync(dirname(path))];
    const before = state();
    expect(await failureOf(openStore(path))).toMatchObject(failed(words));
    expect(state()).toEqual(before);
  });

  it("is named: a folder, nothing, or another kind of URL", async () => {
    expect(await failureOf(openStore(temporaryFolder()))).toMatchObject(failed(/is a folder/));
    expect(await failureOf(openStore(""))).toMatchObject(failed(/is empty/));
    expect(await failureOf(openStore("mysql://ann:secret@db/x"))).toMatchObject(failed(/^(?!.*secret).*mysql/));
  });
});

describe("a fault", () => {
  it("of a lock is waited for while reads go on, then reported", async () => {
    const path = newPath();
    const session = await storeWith(path, ["one"]);
    const store = await open(path);
    const other = connect(path);
    other.exec("begin immediate");
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const refused = failureOf(store.append(session, said(["refused"])));
    await sleep(20);
    expect(await textsAt(store, session.head)).toEqual(["one"]);
    vi.setSystemTime(Date.now() + 60_000);
    expect(await refused).toMatchObject(failed(/locked by another program/));

    vi.useRealTimers();
    const waiting = store.append(session, said(["two"]));
    await sleep(20);
    expect(await failureOf(store.ping(100))).toMatchObject(failed(/locked/));
    other.exec("commit");
    expect(await textsAt(store, (await waiting).head)).toEqual(["one", "two"]);
  });

  it("of a disk with no room refuses the write whole, and takes one that fits", async () => {
    const path = newPath();
    await storeWith(path, ["one"]);
    const script = `
      const store = await openStore(${JSON.stringify(path)});
      return [await failure(add(store, "x".repeat(3e6))), await failure(add(store, "two"))];`;
    expect(await inProcess(script, { limits: "ulimit -f 2000" })).toMatchObject([failed(/disk is(n't)? full/), "none"]);
    const store = await open(path);
    expect(await textsAt(store, (await store.session(keyOf("a"))).head)).toEqual(["one", "two"]);
  });

  it("of a read-only folder is named, and passes once the folder is writable", async () => {
    const parent = temporaryFolder();
    chmodSync(parent, 0o777);
    await storeWith(join(parent, "original.db"), []);
    chmodSync(join(parent, "original.db"), 0o644);
    const script = `
      await (await openStore(":memory:")).close();
      if (process.getuid() === 0) process.setuid(${NOBODY});
      const folder = ${JSON.stringify(parent)} + "/own";
      mkdirSync(folder);
      copyFileSync(folder + "/../original.db", folder + "/store.db");
      chmodSync(folder, 0o500);
      const failures = [await failure(openStore(folder + "/new.db"))];
      failures.push(await failure(openStore(folder + "/store.db")));
      chmodSync(folder, 0o700);
      return [...failures, await failure(add(await openStore(folder + "/store.db"), "one"))];`;
    const readOnly = failed(/Make the file and its folder writable/);
    expect(await inProcess(script)).toMatchObject([readOnly, readOnly, "none"]);
  });

  it("of a damaged file is named, and passes once a backup is put back", async () => {
    const path = newPath();
    const session = await storeWith(path, ["one"]);
    const backup = readFileSync(path);
    const database = connect(path);
    const pages = database.prepare("select rootpage from sqlite_schema where tbl_name = 'messages'").all();
    database.close();
    const damaged = Buffer.from(backup);
    for (const { rootpage } of pages) damaged.fill(0xab, (rootpage - 1) * 4096, rootpage * 4096);
    writeFileSync(path, damaged);
    const store = await open(path);
    expect(await failureOf(store.messages(session.head))).toMatchObject(failed(/damaged.*backup/));
    expect(await failureOf(store.append(session, said(["lost"])))).toMatchObject(failed(/damaged.*backup/));
    writeFileSync(path, backup);
    expect(await textsAt(store, (await store.append(session, said(["two"]))).head)).toEqual(["one", "two"]);
  });
});
