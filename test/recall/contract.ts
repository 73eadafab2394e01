import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { read } from "../../src/recall/read.ts";
import { search } from "../../src/recall/search.ts";
import { keyOf, open, START } from "../store/support.ts";
import { hasSharedData, REAL_LOGS, sharedPath } from "../support/shared-data.ts";
import { evidenceFound, mean, namesFound } from "./measures.ts";
import { batchOf, sessionOf, toolUse } from "./support.ts";

const CONVERSATION = [
  "We bought two bicycles in Lisbon and rode them to the café.",
  "The handler in src/core/index.ts calls parseHttpHeaders twice.",
  "index.ts in core or src: parse the HTTP header first, with parseHttpHeader.",
  "Мы нашли ошибку в настройках сервера, всё ещё чиним.",
  "我们决定把数据库迁移到上海的机房。",
  "Fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8 with MAX_RETRY_COUNT=5 🚀",
  "To be or not to be",
  "東京でラーメンを食べました",
  "before\0after \ud800 Ünïcode",
];

/** How search behaves on every store. */
export function searchContract(newLocation) {
  const newStore = async () => open(await newLocation());
  const seqs = async (...args) => (await search(...args)).map(({ seq }) => seq);

  describe("search", () => {
    it("finds questions, names, paths and word forms in several scripts", async () => {
      const store = await newStore();
      const session = await sessionOf(store, CONVERSATION);
      const expected = {
        "Where did we buy a bicycle?": 1,
        cafe: 1,
        "src/core/index.ts": 2,
        "`parseHttpHeaders()`": 2,
        parseHttpHeader: 3,
        "ошибки сервером": 4,
        НАСТРОЙКА: 4,
        еще: 4,
        上海: 5,
        库: 5,
        数据库迁移到哪里了: 5,
        "9fceb02": 6,
        max_retry_count: 6,
        retries: 6,
        "🚀": 6,
        "to be or not to be": 7,
        ラーメン: 8,
        unicode: 9,
      };
      for (const [query, seq] of Object.entries(expected)) {
        expect([query, (await seqs(store, session, query))[0]]).toEqual([query, seq]);
      }
      expect(await search(store, session, "Lisbon")).toEqual([
        { seq: 1, role: "user", date: expect.any(String), text: CONVERSATION[0], offset: 0 },
      ]);
      expect(await search(store, session, "zeppelin")).toEqual([]);
    });

    it("takes any text as a query", async () => {
      const store = await newStore();
      const session = await sessionOf(store, CONVERSATION);
      const pieces = [
        ..."\"'*:()^-+&|!\\{[\0\ud800 _ⒶŉͺﷺΩ\u0301゛ﾞ㈱",
        " AND ",
        "NEAR(",
        "<->",
        ":*",
        "я".repeat(3000),
      ];
      const noise = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary" })));
      const property = fc.asyncProperty(noise, async (parts) => {
        const text = parts.join("");
        expect(await seqs(store, session, `Lisbon ${text}`, { limit: 20 })).toContain(1);
        expect(await seqs(store, await sessionOf(store, [`${text} Porto`]), "Porto")).toEqual([1]);
      });
      await fc.assert(property, { seed: 3, numRuns: Number(process.env.FUZZ_RUNS ?? 30) });
    });

    it("finds by related words what the query's own miss, and ranks the query's words above them", async () => {
      const store = await newStore();
      const session = await sessionOf(store, ["We went with Postgres.", "The database is slow.", "Lunch is at noon."]);
      const seqs = async (options) => (await search(store, session, "database", options)).map(({ seq }) => seq);
      expect(await seqs()).toEqual([2]);
      expect(await seqs({ related: "postgres mysql sqlite" })).toEqual([2, 1]);
    });

    it("shows who spoke and when, and can be limited to a speaker and to dates", async () => {
      const store = await newStore();
      const envelopes = [
        { sender: "Ann Lee", timestamp: Date.UTC(2024, 11, 31, 23, 30) },
        { sender: "Annika", timestamp: Date.UTC(2025, 2, 14, 9) },
        ...Array(60).fill({}),
      ];
      const raws = ["a tram", "a tram", ...Array(60).fill({ role: "assistant", content: "tram" })];
      const messages = batchOf(raws).messages.map((message, index) => ({ ...message, envelope: envelopes[index] }));
      const session = await store.create(keyOf("dated"), { format: "openai-chat" }, { messages });
      const find = (filter) => search(store, session, "tram", { limit: 2, ...filter });
      const seqs = async (filter) => (await find(filter)).map(({ seq }) => seq).sort();
      expect(await find({ speaker: "ann" })).toMatchObject([{ speaker: "Ann Lee", date: "2024-12-31T23:30Z" }]);
      expect(await seqs({ speaker: "User" })).toEqual([1, 2]);
      expect(await seqs({ until: "2024" })).toEqual([1]);
      expect(await seqs({ since: "2025-03-14", until: "2025-03" })).toEqual([2]);
      expect(await seqs({ since: "2025-01-01T00:30+01:00", until: "2025-03-13" })).toEqual([1]);
      const [undated] = await find({ since: "2025-04" });
      expect(Math.abs(Date.parse(undated.date) - Date.now())).toBeLessThan(600_000);
      for (const since of ["last week", "2025-02-30"]) await expect(find({ since })).rejects.toThrow("as a date");
    });

    it("resolves a handle while a session holds its messages, and inherits it in a branch", async () => {
      const store = await newStore();
      const handles = [1, 2].map((seq) => ({ handle: randomUUID(), seq }));
      const resolved = () =>
        Promise.all(handles.map(async ({ handle }) => (await store.findHandle(handle))?.session.id));
      const parent = await store.create(keyOf("parent"), START, { ...batchOf(["one", "two"]), handles });
      const again = await store.append(parent, { handles });
      await store.create(keyOf("branch"), { ...START, from: { ...again.head, seq: 1 } });
      await store.fork(again, { ...again.head, seq: 0 }, batchOf(["uno", "two"]));
      expect(await resolved()).toEqual(["branch", undefined]);
      await store.forget(keyOf("branch"));
      expect(await resolved()).toEqual([undefined, undefined]);
    });

    it("reaches what the thread inherits and the session's notes, and nothing else", async () => {
      const store = await newStore();
      const notes = [{ text: "The walrus is called Otto.", createdAt: 1 }];
      const first = await store.create(keyOf("a"), START, { ...batchOf(["walrus kept", "walrus edited"]), notes });
      const session = await store.fork(first, { ...first.head, seq: 1 }, batchOf(["a seal instead"]));
      const branch = await store.create(
        keyOf("b"),
        { ...START, from: session.head },
        batchOf(["walrus of the branch"]),
      );
      await store.create(keyOf("a", "bob"), START, {
        ...batchOf(["walrus of bob"]),
        notes: [{ ...notes[0], text: "walrus" }],
      });
      expect(await search(store, session, "walrus")).toEqual([
        { seq: 1, role: "user", date: expect.any(String), text: "walrus kept", offset: 0 },
        { role: "note", date: expect.any(String), text: notes[0].text },
      ]);
      expect(await seqs(store, branch, "walrus")).toEqual([3, 1]);
    });

    it("finds any part of a huge result, with an offset to read it at", async () => {
      const store = await newStore();
      const lines = Array.from({ length: 6000 }, (_, index) => `compiled unit_${index}.o without warnings`);
      const session = await sessionOf(store, toolUse("c1", "bash", { command: "make" }, lines.join("\n")));
      for (const name of ["unit_0.o", "unit_52.o", "unit_3001.o", "unit_5999.o"]) {
        const [hit, ...others] = await search(store, session, name);
        expect(others).toEqual([]);
        expect(hit.text).toContain(name);
        expect(hit.text.length).toBeLessThan(400);
        expect((await read(store, session, { from: hit.seq, offset: hit.offset }, { pageSize: 400 })).text).toContain(
          name,
        );
      }
    });

    it("leaves out earlier recall calls and their results", async () => {
      const store = await newStore();
      const query = "staging gateway port";
      const echoes = Array.from({ length: 60 }, (_, index) =>
        toolUse(`c${index}`, "mcp__throughline__recall_search", { query }, `${query}: the gateway listens on 8443`),
      );
      const session = await sessionOf(store, ["the gateway listens on 8443", ...echoes.flat()]);
      expect(await seqs(store, session, query)).toEqual([1]);
    });
  });

  describe.skipIf(!hasSharedData())("search on a sample of the public data", () => {
    const overall = (results) => mean(Object.values(results).flat());

    it("has at least 73% of a question's evidence in the top 10", async () => {
      expect(overall(await evidenceFound(await newStore(), sharedPath("locomo"), 30))).toBeGreaterThanOrEqual(0.73);
    });

    it("has the one message with a name in the top 3 at least 99% of the time", async () => {
      const logs = REAL_LOGS.map((name) => sharedPath("transcripts", name));
      expect(overall(await namesFound(await newStore(), logs, 30))).toBeGreaterThanOrEqual(0.99);
    });
  });
}
