import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { failureOf, hashesOf, keyOf, open, START, said, textsAt } from "./support.ts";

const conflict = { code: "conflict" };

/** What every store does. `newLocation` gives a place that holds no store yet. */
export function storeContract(newLocation) {
  const newStore = async () => open(await newLocation());

  describe("sessions and their logs", () => {
    it("keeps messages, entries and notes across a reopening", async () => {
      const location = await newLocation();
      const first = await open(location);
      const [message] = said(["one"]).messages;
      const session = await first.create(keyOf("a"), START, {
        messages: [{ ...message, envelope: { sender: "ann" } }],
        entries: [
          { kind: "pin", data: { b: 1, a: 2 } },
          { kind: "mark", data: null, atSeq: 0, createdAt: 5 },
        ],
        notes: [{ text: "a note", createdAt: 7 }],
      });
      await first.close();
      await expect(first.session(session)).rejects.toThrow(/is closed/);

      const store = await open(location);
      expect(await store.session(keyOf("a"))).toEqual(session);
      const createdAt = session.updatedAt;
      expect(await store.messages(session.head)).toEqual([
        { seq: 1, json: message.json, envelope: { sender: "ann" }, hash: message.hash, createdAt },
      ]);
      expect(await store.entries(session.head)).toEqual([
        { id: 1, kind: "pin", atSeq: 1, data: { b: 1, a: 2 }, createdAt },
        { id: 2, kind: "mark", atSeq: 0, data: null, createdAt: 5 },
      ]);
      expect(await store.notes(session)).toEqual([{ text: "a note", createdAt: 7 }]);
    });

    it("lists the latest session first, by owner, id or age", async () => {
      const store = await newStore();
      const old = await store.create(keyOf("a"), START);
      await sleep(3);
      const recent = await store.create(keyOf("a", "bob"), START);
      expect(await store.sessions()).toEqual([recent, old]);
      expect(await store.sessions({ owner: "" })).toEqual([old]);
      expect(await store.sessions({ id: "b" })).toEqual([]);
      expect(await store.sessions({ updatedBefore: recent.updatedAt })).toEqual([old]);
    });

    it("refuses a taken id, a stale head and a fork from beyond the end or from another owner", async () => {
      const store = await newStore();
      const stale = await store.create(keyOf("a"), START, said(["one"]));
      const session = await store.append(stale, said(["two"], ["one"]));
      await expect(store.create(keyOf("a"), { ...START, from: session.head })).rejects.toMatchObject(conflict);
      await expect(store.append(stale, said(["lost"]))).rejects.toMatchObject(conflict);
      await expect(store.fork(stale, stale.head)).rejects.toMatchObject(conflict);
      await expect(store.fork(session, { ...session.head, seq: 3 })).rejects.toMatchObject({ code: "invalid_input" });
      const theft = store.create(keyOf("b", "bob"), { ...START, from: session.head });
      await expect(theft).rejects.toMatchObject({ code: "not_found" });
      expect(await store.sessions()).toEqual([session]);
      expect(await textsAt(store, session.head)).toEqual(["one", "two"]);
    });

    it("returns NUL and lone surrogates exactly, and refuses them in an id", async () => {
      const store = await newStore();
      const text = "a\0b \ud800 \udfff 😀 \\u0000 '\"";
      const bare = { ...said(["x"]).messages[0], json: '{"content":"\ud800😀"}', envelope: { sender: text } };
      const session = await store.create(keyOf("'; 😀 %", "Ω"), START, {
        messages: [...said([text]).messages, bare],
        entries: [{ kind: "pin", data: { [text]: text } }],
        notes: [{ text, createdAt: 1 }],
      });
      expect(await textsAt(store, session.head)).toEqual([text, "\ud800😀"]);
      expect((await store.messages(session.head))[1].envelope.sender).toBe(text);
      expect((await store.entries(session.head))[0].data).toEqual({ [text]: text });
      expect((await store.notes(session))[0].text).toBe(text);
      for (const key of [keyOf("a\0"), keyOf("\ud800"), keyOf("a", "\0"), keyOf("я".repeat(501))]) {
        await expect(store.create(key, START)).rejects.toMatchObject({ code: "invalid_input" });
        await expect(store.session(key)).rejects.toMatchObject({ code: "invalid_input" });
      }
    });

    it("returns a 50 MB message exactly, and ends the page with it", async () => {
      const store = await newStore();
      const huge = `${"-".repeat(9_990)} é\0 tail\n`.repeat(5_001);
      const messages = said(["before", huge, "after"]).messages.map((message) => ({ ...message, text: "" }));
      const { head } = await store.create(keyOf("a"), START, { messages });
      const page = await textsAt(store, head);
      expect(page.length).toBe(2);
      expect(page[1] === huge).toBe(true);
      expect(await textsAt(store, head, { from: 3 })).toEqual(["after"]);
    });

    it("takes a batch larger than one statement can", async () => {
      const store = await newStore();
      const texts = Array.from({ length: 4000 }, (_, index) => `m${index}`);
      const session = await store.create(keyOf("a"), START, said(texts));
      expect(await textsAt(store, session.head, { limit: Infinity })).toEqual(texts);
      for (const length of [1, 24, 25, 1777, 3975, 3976, 4000]) {
        const history = [...texts.slice(0, length), ...texts.slice(length).map((text) => `${text}!`)];
        expect((await store.longestPrefix(session, hashesOf(history))).seq).toBe(length);
      }
    });
  });

  describe("finding a conversation", () => {
    it("takes the longest ending under the same or an unknown prompt, then the known, then the latest", async () => {
      const store = await newStore();
      const add = async (id, texts, prompt, owner = "") => {
        await sleep(2);
        return store.create(keyOf(id, owner), START, { ...said(texts), prompt });
      };
      const history = hashesOf(["a", "b", "c", ...Array.from({ length: 5000 }, String)]);
      const found = async (prompt) => (await store.endingIn("", history, prompt))?.id;
      await add("theirs", ["a", "b", "c"], "p", "bob");
      await add("diverged", ["a", "b", "x"], "p");
      await add("other prompt", ["a", "b", "c"], "");
      expect(await found("p")).toBeUndefined();
      await add("old", ["a"], "p");
      await add("recent", ["a"], "p");
      expect((await add("unknown", ["a"])).prompt).toBeUndefined();
      expect([await found("p"), await found("q"), await found("")]).toEqual(["recent", "unknown", "other prompt"]);
      const longer = await add("longer", ["a", "b"]);
      expect(await found("p")).toBe("longer");
      const changed = await store.append(await store.append(longer, { prompt: "q" }), {});
      expect(await store.endingIn("", hashesOf(["a", "b"]), "q")).toEqual({ ...changed, prompt: "q" });
      expect(await found("p")).toBe("recent");
      expect(await store.endingIn("", [], "p")).toBeUndefined();
    });

    it("knows a reply only while one session alone has it", async () => {
      const store = await newStore();
      const a = await store.create(keyOf("a"), START, { replies: ["ok", "mine", "mine"] });
      await store.append(a, { replies: ["mine"] });
      await store.create(keyOf("b"), START, { replies: ["ok", "yours"] });
      await store.create(keyOf("c", "bob"), START, { replies: ["mine", "his"] });
      const found = async () => Object.fromEntries(await store.repliedIn("", ["ok", "mine", "yours", "his", "new"]));
      expect(await found()).toEqual({ mine: "a", yours: "b" });
      await store.forget(a);
      expect(await found()).toEqual({ ok: "b", yours: "b" });
    });

    it("keeps the history that a note was written from, and answers a ping", async () => {
      const store = await newStore();
      const notes = [{ text: "note", createdAt: 1, tip: { seq: 2, hash: "h" } }];
      expect(await store.notes(await store.create(keyOf("a"), START, { notes }))).toEqual(notes);
      await expect(store.ping(5000)).resolves.toBeUndefined();
    });
  });

  describe("writers that work at once", () => {
    it("migrates once, and loses and doubles nothing", async () => {
      const location = await newLocation();
      const stores = await Promise.all([1, 2, 3, 4].map(() => open(location)));
      await stores[0].create(keyOf("a"), START);
      const texts = Array.from({ length: 16 }, (_, index) => `m${index}`);
      const add = async (text, index) => {
        const store = stores[index % stores.length];
        await store.append(await store.session(keyOf("a")), said([text])).catch((error) => {
          expect(error).toMatchObject(conflict);
          return add(text, index);
        });
      };
      await Promise.all(texts.map(add));
      const { head } = await stores[1].session(keyOf("a"));
      expect((await textsAt(stores[2], head)).sort()).toEqual(texts.toSorted());
    });

    it("finishes the calls under way before it closes", async () => {
      const store = await newStore();
      const writes = Array.from({ length: 50 }, (_, index) => store.create(keyOf(`s${index}`), START, said(["hi"])));
      await store.close();
      expect((await Promise.all(writes)).map(({ head }) => head.seq)).toEqual(Array(50).fill(1));
    });

    it("gives a lease to one holder, and refuses a late write once another has taken over", async () => {
      const store = await newStore();
      const session = await store.create(keyOf("a"), START);
      const leases = await Promise.all([1, 2, 3].map(() => store.lease(session, 60_000)));
      const [first, ...others] = leases.filter(Boolean);
      expect(others).toEqual([]);
      expect(await store.lease(session, 1, first)).toEqual(first);
      await sleep(10);
      const second = await store.lease(session, 60_000);
      expect(await store.lease(session, 60_000, first)).toBeUndefined();
      await store.release(session, first);
      expect(await store.lease(session, 60_000)).toBeUndefined();
      await expect(store.append(session, { lease: first })).rejects.toMatchObject(conflict);
      await expect(store.fork(session, session.head, { lease: first })).rejects.toMatchObject(conflict);
      await store.fork(session, session.head, { lease: second });
      await store.release(session, second);
      expect(await store.lease(session, 60_000, first)).toBeUndefined();
      expect(await store.lease(session, 60_000)).toBeDefined();
    });
  });

  describe("forget", () => {
    it("keeps only what a branch inherits, until the branch goes too", async () => {
      const store = await newStore();
      const notes = [{ text: "note", createdAt: 1 }];
      const a = await store.create(keyOf("a"), START, { ...said(["shared", "secret"]), notes });
      const b = await store.create(keyOf("b"), { ...START, from: { ...a.head, seq: 1 } }, said(["own"], ["shared"]));
      expect(await store.forget(a)).toEqual({ messages: 1, shared: 1 });
      expect(await store.notes(a)).toEqual([]);
      expect(await textsAt(store, b.head)).toEqual(["shared", "own"]);
      expect(await failureOf(store.messages(a.head))).toMatchObject({ code: "not_found" });
      expect(await store.longestPrefix(b, hashesOf(["shared", "secret"]))).toEqual({ thread: b.head, seq: 1 });

      const again = await store.create(keyOf("a"), START, said(["new", "start"]));
      await expect(store.append(a, said(["late"]))).rejects.toMatchObject(conflict);
      expect(await store.forget([b, again, keyOf("unknown")])).toEqual({ messages: 4, shared: 0 });
      expect(await store.endingIn("", hashesOf(["shared", "own"]), "")).toBeUndefined();
    });
  });
}
