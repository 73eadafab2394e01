import fc from "fast-check";
import { expect, it } from "vitest";
import { hashesOf, keyOf, open, START, said, textsAt } from "./support.ts";

const step = fc.record({
  action: fc.constantFrom("append", "edit", "edit", "edit", "restore", "restore", "branch", "forget"),
  picks: fc.array(fc.noBias(fc.nat(9999)), { minLength: 7, maxLength: 7 }),
});
const commonLength = (a, b) => a.findLastIndex((_, end) => a.slice(0, end + 1).every((text, i) => text === b[i])) + 1;

/** The reference copies a whole log on each fork. */
async function play(store, owner, steps) {
  const sessions = new Map();
  let threads = [];
  let counter = 0;
  for (const { action, picks } of steps) {
    const [who, which, seqPick, entryPick, messageCount, entryCount, kind] = picks;
    const id = `s${who % 3}`;
    const session = sessions.get(id);
    if (action === "forget") {
      await store.forget(keyOf(id, owner));
      sessions.delete(id);
      threads = threads.filter((thread) => thread.id !== id);
      continue;
    }
    const active = threads.findLast((thread) => thread.id === id);
    const source = session && ["append", "edit"].includes(action) ? active : threads[which % threads.length];
    const appends = session && action === "append";
    const cut = (list = [], pick = 0) => list.slice(0, Math.max(0, list.length - (appends ? 0 : pick % 3)));
    const [texts, entries] = [cut(source?.texts, seqPick), cut(source?.entries, entryPick)];
    const from = source && { thread: source.end.thread, seq: texts.length, entry: entries.length };
    const added = Array.from({ length: messageCount % 5 }, () => `word ${++counter}`);
    const atSeq = texts.length + added.length;
    const marks = Array.from({ length: entryCount % 4 }, (_, i) => ({
      kind: "abc"[(kind + i) % 3],
      data: ++counter,
      atSeq,
    }));
    const batch = { ...said(added, texts), entries: marks };
    const written = !session
      ? await store.create(keyOf(id, owner), { ...START, from }, batch)
      : await (appends ? store.append(session, batch) : store.fork(session, from, batch));
    sessions.set(id, written);
    threads = threads.filter((thread) => thread.end.thread !== written.head.thread);
    threads.push({ id, end: written.head, texts: [...texts, ...added], entries: [...entries, ...marks] });
  }
  return { sessions, threads };
}

async function checkThread(store, owner, { end, texts, entries }, { sessions, threads }) {
  expect(await textsAt(store, end)).toEqual(texts);
  expect(await textsAt(store, end, { from: 2, to: 6, limit: 4 })).toEqual(texts.slice(1, 5));
  const dataOf = (list) => list.map(({ data }) => data);
  const read = async (filter) => dataOf(await store.entries(end, filter));
  expect(await read()).toEqual(dataOf(entries));
  expect(await read({ from: 2, to: 4 })).toEqual(dataOf(entries.slice(1, 4)));
  const wanted = entries.filter(({ kind, atSeq }) => kind !== "b" && atSeq <= 7).slice(-2);
  expect(await read({ kinds: ["a", "c"], maxAtSeq: 7, last: 2 })).toEqual(dataOf(wanted));
  const seqs = (await store.occurrences(end, "word")).map(({ seq }) => seq).sort((a, b) => a - b);
  expect(seqs).toEqual(texts.map((_, index) => index + 1));

  for (const session of sessions.values()) {
    const own = threads.filter(({ id }) => id === session.id);
    const seq = Math.max(...own.map((thread) => commonLength(texts, thread.texts)));
    const found = await store.longestPrefix(session, hashesOf([...texts, "unseen"]));
    expect(found?.seq ?? 0).toBe(seq);
    if (!found) continue;
    const holders = own.filter((thread) => commonLength(texts, thread.texts) === seq).map((thread) => thread.end);
    expect(holders).toContainEqual(found.thread);
    if (holders.some(({ thread }) => thread === session.head.thread)) expect(found.thread).toEqual(session.head);
  }

  const endings = threads.filter(
    (thread) =>
      sessions.get(thread.id).head.thread === thread.end.thread &&
      commonLength(texts, thread.texts) === thread.texts.length,
  );
  const ending = await store.endingIn(owner, hashesOf([...texts, "unseen"]), "");
  expect(ending?.head.seq ?? 0).toBe(Math.max(0, ...endings.map(({ end }) => end.seq)));
  if (ending) expect(endings.map(({ id }) => sessions.get(id))).toContainEqual(ending);
}

export function lineageContract(newLocation) {
  it("reads every thread as if each fork had copied its parent, whatever is forgotten", async () => {
    const store = await open(await newLocation());
    let owners = 0;
    const property = fc.asyncProperty(fc.array(step, { minLength: 25, maxLength: 40 }), async (steps) => {
      const owner = `owner ${++owners}`;
      const model = await play(store, owner, steps);
      for (const thread of model.threads) await checkThread(store, owner, thread, model);
      const { messages } = await store.forget([...model.sessions.values()]);
      expect(messages).toBe(new Set(model.threads.flatMap(({ texts }) => texts)).size);
    });
    await fc.assert(property, { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 6), endOnFailure: true });
  });
}
