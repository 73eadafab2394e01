import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { openStore } from "../../src/store/open.ts";
import { jsonl, pi, piEntries, piLog, readAll } from "../transcripts/fixtures.ts";
import { chat, DEMO, newUser, RULE } from "./run.ts";

const originals = async (engine, id = "s") => JSON.parse(await text((await engine.find(id)).export("messages")));
const archiveOf = async (engine) => text((await engine.find("s")).export());

async function setUp() {
  const user = newUser();
  const engine = await user.engine();
  const importing = (records, options) =>
    engine.import(user.save("log.jsonl", jsonl(records)), { session: "s", ...options });
  return { user, engine, importing };
}

const piTurns = (from, to) =>
  piEntries(
    Array.from({ length: to - from + 1 }, (_, index) => [
      ...pi.user(`Question ${from + index}`),
      ...pi.assistant(`Answer ${from + index}`, `Thought ${from + index}`),
    ]).flat(),
  );
const compaction = (summary, kept) => ({
  type: "compaction",
  summary,
  firstKeptEntryId: `e${kept}`,
  tokensBefore: 9_000,
});

describe("importing a log", () => {
  it("adds only what is new, however often it is repeated", async () => {
    const { engine, importing } = await setUp();
    expect(await importing(chat(2))).toMatchObject({ messages: 4, added: 4 });
    expect(await importing(chat(2))).toMatchObject({ messages: 4, added: 0 });
    expect(await importing(chat(5))).toMatchObject({ messages: 10, added: 6 });
    expect(await importing(chat(3))).toMatchObject({ messages: 10, added: 0 });
    expect(await originals(engine)).toEqual(chat(5));
  });

  it("replaces a last message that has changed, and keeps the pins", async () => {
    const { engine, importing } = await setUp();
    await importing([...chat(2).slice(0, 3), { role: "assistant", content: "Ans" }]);
    await (await engine.find("s")).pin("Be brief.");
    expect(await importing(chat(3))).toMatchObject({ messages: 6, added: 3, replaced: 1 });
    expect(await originals(engine)).toEqual(chat(3));
    expect(await (await engine.find("s")).pins()).toMatchObject([{ text: "Be brief." }]);
  });

  it("refuses another conversation, even one with the same system prompt", async () => {
    const { engine, importing } = await setUp();
    const opening = (content) => [
      { role: "system", content: "Help." },
      { role: "user", content },
    ];
    await importing(opening("One"));
    await expect(importing(opening("Two"))).rejects.toThrow(/differ at message 2.*Use another id/);
    expect(await originals(engine)).toEqual(opening("One"));
  });

  it("stores nothing of a file that is damaged far down, or empty", async () => {
    const { engine, importing } = await setUp();
    await expect(importing([...chat(1_100), "oops", ...chat(1)])).rejects.toThrow("line 2201");
    await expect(importing([[]])).rejects.toThrow("no messages");
    expect(await engine.sessions()).toEqual([]);
  });

  it("goes on after an interruption, and two at once double nothing", async () => {
    const { engine, importing } = await setUp();
    const onProgress = () => expect.unreachable("interrupted");
    await expect(importing(chat(1_100), { onProgress })).rejects.toThrow("interrupted");
    expect(await engine.sessions()).toMatchObject([{ messages: 1_000 }]);
    await Promise.all([importing(chat(1_100)), importing(chat(1_100))]);
    expect(await originals(engine)).toEqual(chat(1_100));
  });

  it("knows the log's model when a checkpoint covers all of its replies", async () => {
    const { engine, importing } = await setUp();
    const turns = piTurns(1, 4).map((entry) => ({ ...entry, message: { ...entry.message, model: "claude-opus-4-5" } }));
    await importing(piLog([...turns, ...piEntries(pi.user("And now?")), compaction("The summary", 9)]));
    const session = await engine.find("s");
    expect(await session.context()).toHaveLength(2);
    expect(await session.status()).toMatchObject({ window: 200_000 });
  });

  it("gives the size after a recorded compaction in the measure of the size before it", async () => {
    const { engine, importing } = await setUp();
    const usage = { input: 8_000, output: 5, cacheRead: 0, cacheWrite: 0 };
    const turns = piTurns(1, 40).map((entry) =>
      entry.message.role === "assistant" ? { ...entry, message: { ...entry.message, usage } } : entry,
    );
    await importing(piLog([...turns, compaction("The summary", 77)]));
    const [{ tokensAfter }] = await (await engine.find("s")).history();
    expect(tokensAfter).toBeGreaterThan(8_000);
    expect(tokensAfter).toBeLessThan(8_400);
  });

  it("keeps the credentials in a recorded summary from the next summariser", async () => {
    const { engine, importing } = await setUp();
    const key = `sk-ant-${"a1B2".repeat(8)}`;
    await importing(piLog([...piTurns(1, 4), compaction(`Deploys use ${key}`, 5), ...piTurns(5, 6)]));
    const prompts = [];
    const complete = async ({ prompt }) => {
      prompts.push(prompt);
      throw new Error("Down.");
    };
    const summarizer = () => ({ name: "other", window: 32_000, complete });
    await expect((await engine.find("s")).compact({ summarizer })).rejects.toThrow("Down.");
    expect(prompts.join()).toContain("Deploys use [redacted]");
  });

  it("turns recorded compactions into checkpoints, once each, with a digest for the next", async () => {
    const { user, engine, importing } = await setUp();
    const first = [...piTurns(1, 40), compaction("The first summary", 77)];
    expect(await importing(piLog(first))).toMatchObject({ checkpoints: 1 });
    expect(await importing(piLog(first))).toMatchObject({ checkpoints: 0 });
    const log = piLog([...first, ...piTurns(41, 42), compaction("The second summary", 84), ...piTurns(43, 43)]);
    expect(await importing(log)).toMatchObject({ added: 6, checkpoints: 1 });

    const session = await engine.find("s");
    const history = await session.history();
    expect(history).toMatchObject([
      { number: 1, through: 76, atSeq: 80, trigger: "imported", state: "earlier", tokensBefore: 9_000 },
      { number: 2, through: 82, atSeq: 84, state: "current" },
    ]);
    expect(history[1].tokensAfter).toBeGreaterThan(0);
    expect(JSON.stringify(await session.context()).match(/(first|second) summary|(Question|Thought) \d+/g)).toEqual([
      "second summary",
      "Question 42",
      "Question 43",
      "Thought 43",
    ]);
    const store = await openStore(user.store);
    const digests = await store.entries((await store.session(session)).head, { kinds: ["digest"] });
    await store.close();
    expect(digests).toMatchObject([{ data: { through: 76 } }]);
    expect((await session.compact()).summary).toContain('"Question 1"');
  });

  it("takes standard input, and the session of an OpenClaw database that --from names", async () => {
    const user = newUser();
    const database = new (sqlite().DatabaseSync)(user.path("agent.sqlite"));
    database.exec(`create table session_nodes (session_key, current_session_id);
      insert into session_nodes values ('main', 'a'), ('cron', 'b');
      create table transcript_events (session_id, seq, event_json)`);
    for (const [seq, event] of piLog(piTurns(1, 2)).entries())
      database.prepare("insert into transcript_events values ('b', ?, ?)").run(seq, JSON.stringify(event));
    database.close();
    expect(await user.json("import", "agent.sqlite", "--session", "c", "--from", "cron")).toMatchObject({ added: 4 });
    const { stdout } = await user.start(["import", "-", "--session", "s"], { input: jsonl(chat(2)) }).done;
    expect(stdout).toBe('Imported 4 messages into "s".\n');
    expect(await user.json("export", "--session", "s")).toEqual(chat(2));
  });
});

describe("an archive", () => {
  async function exported() {
    const user = newUser();
    const source = await user.engine({ config: { compaction: { truncateAfterCompaction: true } } });
    await source.import(DEMO, { session: "s", owner: "team" });
    const session = await source.find("s");
    await session.pin("Deploy on Tuesdays.");
    await session.compact();
    await session.append(chat(2, () => "NUL \0 and half a pair \ud83d"));
    await session.compact();
    await session.undo();
    const store = await openStore(user.store);
    await store.append(await store.session(session), { notes: [{ text: "Finance meets on Friday.", createdAt: 5 }] });
    await store.close();
    const archive = await archiveOf(source);
    const target = await user.engine({ store: ":memory:" });
    const importing = (content) => target.import(user.save("archive.jsonl", content), { session: "s" });
    return { user, source, session, archive, target, importing };
  }

  it("moves a session whole, and again adds only what is new", async () => {
    const { source, session, archive, target, importing } = await exported();
    expect(await importing(archive)).toMatchObject({ owner: "team", added: 50, checkpoints: 2 });
    expect(await importing(archive)).toMatchObject({ added: 0, checkpoints: 0 });
    const moved = await target.find("s");
    for (const part of ["context", "history", "pins", "notes"])
      expect(await moved[part]()).toEqual(await session[part]());
    expect(await moved.history()).toMatchObject([{ state: "current", successor: true }, { state: "undone" }]);
    expect(await archiveOf(target)).toBe(archive);

    await session.append(chat(1));
    await session.restore(2);
    const later = await archiveOf(source);
    expect(await importing(later)).toMatchObject({ added: 2 });
    expect(await archiveOf(target)).toBe(later);
  });

  it("is refused once it and the session have each gone their own way", async () => {
    const { source, session, archive, target, importing } = await exported();
    await importing(archive);
    await (await target.find("s")).pin("Here.");
    await session.pin("There.");
    await expect(importing(await archiveOf(source))).rejects.toThrow("have each changed");
  });

  it("is refused whole if it is cut short, has lost a line, is doubled or is newer", async () => {
    const { archive, target, importing } = await exported();
    const lines = archive.trimEnd().split("\n");
    for (const kept of [lines.slice(0, 1), lines.slice(0, -1)])
      await expect(importing(kept.join("\n"))).rejects.toThrow("cut short");
    await expect(importing(archive.slice(0, 9_000))).rejects.toThrow("cut short");
    for (const index of lines.keys())
      if (index > 0)
        await expect(importing(lines.toSpliced(index, 1).join("\n"))).rejects.toThrow("Export the session");
    await expect(importing(archive + archive)).rejects.toThrow("follows the archive's end");
    await expect(importing(archive.replace('"version":1', '"version":2'))).rejects.toThrow("Upgrade Throughline");
    expect(await target.sessions()).toEqual([]);
  });

  it("reads as a log, without the compactions that were undone", async () => {
    const { user, archive } = await exported();
    const { items, raws } = await readAll(user.save("archive.jsonl", archive));
    expect(raws).toHaveLength(50);
    expect(items.filter(({ type }) => type === "compaction")).toMatchObject([
      { through: 46, summary: expect.stringContaining(RULE) },
    ]);
  });

  it("is what export writes, and never over the store", async () => {
    const { user, archive } = await exported();
    await user.run("export", "--session", "s", "-o", "out.jsonl");
    expect(readFileSync(user.path("out.jsonl"), "utf8")).toBe(archive);
    expect(await user.run("export", "--session", "s", "-o", user.store)).toMatchObject({ code: 1 });
  });
});
