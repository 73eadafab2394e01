// Writes test/fixtures/store-<schema version>/, which every later version must open:
//   npm run build && scripts/with-node24 node scripts/store-fixture.ts
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { createEngine, type Engine, type Session } from "../dist/index.js";
import { assistant, configFor, numbered, originals, range, scribe, user } from "../test/faults/scripted.mjs";
import { queryPostgres, startPostgres } from "../test/support/postgres.ts";

const KINDS = ["boundary", "call", "checkpoint", "digest", "draft", "flush", "pins", "preview", "spend", "window"];
const NOW = Date.UTC(2026, 0, 5, 10);
const OVERFLOW = "This model's maximum context length is 4096 tokens. However, your messages resulted in 9000 tokens.";

const listing = (lines: number): string =>
  range(1, lines)
    .map((line: number) => `Mail ${line} is a newsletter that can be archived.`)
    .join("\n");

async function takeTurn(engine: Engine, session: Session, add: unknown[], overflows = false): Promise<void> {
  let refusals = overflows ? 1 : 0;
  const call = async ({ tokens }: { tokens: number }): Promise<object> => {
    if (refusals-- > 0) throw Object.assign(new Error(OVERFLOW), { status: 400 });
    return { messages: [assistant(listing(25))], usage: { input: tokens, output: 300 } };
  };
  await session.turn({ add, call, window: 16_000, summarizer: scribe("Newsletters are archived.") });
  await engine.idle();
}

/** Pins, a manual compaction, an overflow that clips a result, and a compaction that was prepared ahead. */
async function begin(engine: Engine): Promise<void> {
  const session = await engine.session("mail", { format: "openai-chat" });
  await session.append([{ role: "system", content: "You sort mail." }, user("Never delete an invoice.")]);
  await session.append(range(2, 62).map(numbered), { timestamp: NOW });
  await session.append([user("Grüße, 你好, a NUL \0 and half of a pair \ud83d."), assistant("The quokka is filed.")]);
  await session.pin(2);
  await session.compact({ window: 16_000, focus: "invoices", summarizer: scribe("Invoices are kept.") });
  await session.pin("Ask before emptying the bin.");

  const call = { id: "call_1", type: "function", function: { name: "read", arguments: '{"path":"mail/inbox.txt"}' } };
  const result = { role: "tool", tool_call_id: call.id, content: listing(400) };
  const reading = [user("Read the inbox."), { role: "assistant", content: null, tool_calls: [call] }, result];
  await takeTurn(engine, session, reading, true);
  for (let folder = 1; (await session.history()).at(-1)?.trigger !== "threshold"; folder++) {
    await takeTurn(engine, session, [user(`Sort folder ${folder}.`)]);
  }
}

/** A successor that is undone, a branch with a preview, and another owner's chat with no id and a regenerated reply. */
async function goOn(engine: Engine): Promise<Session[]> {
  const session = await engine.find("mail");
  await session.compact({ summarizer: scribe("The inbox is done.") });
  await session.undo();
  const branch = await session.branch("second-try", 1);
  await branch.append([user("Start with the spam instead."), assistant("The spam is sorted.")]);
  await branch.preview({ window: 16_000 });

  // An id of the kind that the engine makes up, but the same in both databases.
  const chat = { session: "5b1e7c0a-3d42-8f60-8a17-c94e02d7b6f3", owner: "team", format: "anthropic" } as const;
  const thought = { type: "thinking", thinking: "Count them.", signature: "c2lnbmVk" };
  const opening = [user("How many are unread?"), assistant([thought, { type: "text", text: "Twelve." }])];
  await engine.resume({ ...chat, messages: [...opening, user("Archive them."), assistant("I can't.")] });
  const regenerated = [...opening, user("Archive them."), assistant("Archived.")];
  return [session, branch, await engine.resume({ ...chat, messages: regenerated })];
}

async function contentsOf(session: Session): Promise<object> {
  const { id, owner, format } = session;
  return {
    id,
    owner,
    format,
    messages: await originals(session),
    context: await session.context(),
    history: await session.history(),
    pins: await session.pins(),
    notes: await session.notes(),
    calls: await session.calls(),
  };
}

/** Fills a store, and returns what it then holds. */
async function fill(store: string, workspace: string): Promise<object[]> {
  const open = (compaction: object): Promise<Engine> =>
    createEngine({ store, now: () => NOW, config: configFor(workspace, compaction) });
  const first = await open({ memoryFlush: { forceFlushTranscriptBytes: 10_000 } });
  await begin(first).finally(first.close);
  const second = await open({ truncateAfterCompaction: true });
  return Promise.all((await goOn(second)).map(contentsOf)).finally(second.close);
}

/** Plain statements that any client can run: none of psql's commands, and no setting that an older server lacks. */
async function dump(url: string): Promise<string> {
  const [{ setting }] = await queryPostgres(url, "select setting from pg_config where name = 'BINDIR'");
  const text = execFileSync(join(setting, "pg_dump"), ["--inserts", "--no-owner", "--no-privileges", url]);
  return String(text).replace(/^(?:--.*|\\.*|SET \w+_timeout .*)?\n/gm, "");
}

function column(file: string, query: string): unknown[] {
  const database = new DatabaseSync(file);
  const values = database.prepare(query).all().flatMap(Object.values);
  database.close();
  return values;
}

const scratch = mkdtempSync(join(tmpdir(), "throughline-fixture-"));
const file = join(scratch, "store.sqlite");
try {
  const contents = await fill(file, scratch);
  const [version] = column(file, "select version from throughline");
  const target = resolve(import.meta.dirname, `../test/fixtures/store-${version}`);
  assert(!existsSync(target), `${target} exists. A fixture stands for stores that users have, so it never changes.`);
  assert.deepEqual(column(file, "select distinct kind from entries order by kind"), KINDS);

  const server = await startPostgres();
  try {
    assert.deepEqual(await fill(server.url, scratch), contents);
    const statements = await dump(server.url);
    mkdirSync(target, { recursive: true });
    cpSync(file, join(target, "store.sqlite"));
    writeFileSync(join(target, "postgres.sql"), statements);
    writeFileSync(join(target, "contents.jsonl"), contents.map((session) => `${JSON.stringify(session)}\n`).join(""));
  } finally {
    await server.stop();
  }
  process.stdout.write(`Wrote ${target}.\n`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
