import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { openStore } from "../../src/store/open.ts";
import { failureOf, keyOf, open, START, said, temporaryFolder, textsAt } from "./support.ts";

const markOf = (index) => `zq${String.fromCharCode(97 + index).repeat(3)}zq`;

/** By another process, because closing a file here would drop the store's locks on it. */
function traced(path, mark) {
  return spawnSync("grep", ["-rqa", mark, dirname(path)]).status === 0;
}

function query(path, text) {
  const database = new (sqlite().DatabaseSync)(path);
  const rows = database.prepare(text).all();
  database.close();
  return rows;
}

/** Sessions whose rows lie among each other's. Each has its mark in its id, its owner and all its text. */
async function interleaved(store, count, turns) {
  const sessions = [];
  for (let index = 0; index < count; index++)
    sessions.push(await store.create(keyOf(markOf(index), markOf(index)), START));
  const steps = fc.sample(fc.noBias(fc.tuple(fc.nat(count - 1), fc.nat(40))), { seed: 3, numRuns: turns });
  for (const [turn, [index, length]] of steps.entries()) {
    const text = Array.from({ length: length + 1 }, (_, word) => `${turn}x${word}${markOf(index)}`).join(" ");
    const batch = { ...said([text]), entries: [{ kind: "pin", data: text }], notes: [{ text, createdAt: 1 }] };
    sessions[index] = await store.append(sessions[index], { ...batch, replies: [`${turn}`], repeatable: true });
  }
  return sessions;
}

it("leaves no trace of sessions that go one by one while another connection writes, and shrinks the file", async () => {
  const path = join(temporaryFolder(), "store.db");
  const [store, other] = [await open(path), await open(path)];
  const sessions = await interleaved(store, 24, 900);
  let kept = await other.create(keyOf("kept"), START);
  const sizes = [];
  for (const session of sessions) {
    expect(traced(path, session.id)).toBe(true);
    const before = kept.head.seq;
    let done = false;
    const forgetting = store.forget(session).finally(() => (done = true));
    while (!done && kept.head.seq < before + 5) {
      kept = await other.append(kept, { ...said(["wombat"]), repeatable: true });
      await setImmediate();
    }
    await forgetting;
    expect(kept.head.seq).toBeGreaterThan(before + 1);
    expect(traced(path, session.id)).toBe(false);
    sizes.push(statSync(path).size);
  }
  expect(sizes.at(-1)).toBeLessThan(sizes[0] / 3);
  expect(await other.occurrences(kept.head, "wombat")).toHaveLength(kept.head.seq);
  expect(query(path, "pragma integrity_check")).toEqual([{ integrity_check: "ok" }]);
});

it("finishes an interrupted erasure when the store is next opened", async () => {
  const path = join(temporaryFolder(), "store.db");
  const store = await openStore(path);
  const [gone, kept] = await interleaved(store, 2, 20);
  query(path, "create trigger crash before delete on entries begin select raise(abort, 'crash'); end");
  expect((await failureOf(store.forget(gone))).message).toMatch(/may stay/);
  await store.close();
  query(path, "drop trigger crash");
  expect(await textsAt(await open(path), kept.head)).toHaveLength(kept.head.seq);
  expect(traced(path, gone.id)).toBe(false);
});

it("opens at once during another process's erasure, and takes that over if it is never finished", async () => {
  const path = join(temporaryFolder(), "store.db");
  const store = await openStore(path);
  const [gone] = await interleaved(store, 2, 20);
  query(path, "create trigger crash before delete on entries begin select raise(abort, 'crash'); end");
  await failureOf(store.forget(gone));
  await store.close();
  query(path, "drop trigger crash");
  query(path, `update throughline set erasing_until = ${Date.now() + 60_000}`);
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  await open(path);
  expect(traced(path, gone.id)).toBe(true);
  query(path, "update throughline set erasing_until = 1");
  vi.runOnlyPendingTimers().useRealTimers();
  await expect.poll(() => traced(path, gone.id), { timeout: 20_000 }).toBe(false);
});

it("leaves no trace in a store of schema 1, which didn't zero what it freed", async () => {
  const path = join(temporaryFolder(), "store.db");
  cpSync(join(import.meta.dirname, "../fixtures/store-1/store.sqlite"), path);
  query(path, "create table freed as select json from messages");
  query(path, "drop table freed");
  const store = await open(path);
  expect(traced(path, "quokka")).toBe(true);
  await store.forget(await store.sessions());
  expect(traced(path, "quokka")).toBe(false);
});

it.for(["the store", "another program"])("erases on a disk that %s has filled", async (filler, { skip }) => {
  const folder = temporaryFolder();
  const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=6m", "tmpfs", folder]).status === 0;
  skip(!mounted, "this user can't mount a tmpfs");
  onTestFinished(() => void spawnSync("umount", ["--lazy", folder]));
  const path = join(folder, "store.db");
  let store = await open(path);
  const [first, second, kept] = await interleaved(store, 3, 200);
  const photo = { ...said([first.id.repeat(100_000)]).messages[0], text: "" };
  await store.append(first, { messages: [photo] });
  const fill = () =>
    expect(() => writeFileSync(join(folder, `${readdirSync(folder).length}`), Buffer.alloc(7e6))).toThrow(/ENOSPC/);
  if (filler === "the store") {
    const grow = async (session) => grow(await store.append(session, said([`${second.id} `.repeat(2000)])));
    expect((await failureOf(grow(second))).message).toMatch(/disk is full/);
  } else {
    await store.close();
    fill();
    store = await open(path);
  }
  for (const session of [first, second]) {
    fill();
    expect((await failureOf(store.ping(1000))).message).toMatch(/disk is(n't)? full/);
    await store.forget(session);
    expect(traced(path, session.id)).toBe(false);
  }
  await store.ping(1000);
  expect(await textsAt(store, (await store.append(kept, said(["more"]))).head)).toHaveLength(kept.head.seq + 1);
});
