// The CPU time that each coding agent's plugin adds to a turn, and to the first turn after a start, on a SQLite file.
// The agent is a stand-in that holds its log in memory, so none of its own reading is counted.
// Usage: scripts/with-node24 node bench/plugins.ts
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { follow } from "../src/hosts/claude-code/follow.ts";
import { ContextEngine } from "../src/hosts/openclaw/context-engine.ts";
import { closeEngines } from "../src/hosts/openclaw/engines.ts";
import { Branch } from "../src/hosts/pi/branch.ts";
import { createEngine, type Format, type Session } from "../src/index.ts";
import { exchange, loopTime, median } from "./turns/chat.ts";

/** Even the short session is compacted in it, so both have a like context. */
const WINDOW = 8_000;
const TURNS = 20;
const STARTS = 3;

/** A running plugin, which is told after each turn that the log has grown by `added` messages. */
interface Plugin {
  turn(added: number): Promise<unknown>;
  stop(): Promise<unknown>;
}

const entryAt = (log: unknown[], index: number): object | undefined =>
  log[index] && { type: "message", id: `${index}`, parentId: `${index - 1}`, message: log[index] };

async function takeTurn(session: Session): Promise<void> {
  await (await session.begin({ window: WINDOW, summarizer: false })).finish({});
}

async function openClaw(folder: string, log: unknown[]): Promise<Plugin> {
  const config = { plugins: { entries: {} } };
  const runtime = { agent: { defaults: {} }, state: { resolveStateDir: () => folder } };
  const api = { logger: { info() {}, warn() {} }, runtime };
  async function readSessionTranscriptRawDelta({ cursor }): Promise<object> {
    const from = Number(cursor ?? 0);
    const entries = log.slice(from).map((_, index) => entryAt(log, from + index));
    const events = [...(cursor ? [] : [{ type: "session", version: 4 }]), ...entries].map((event) => ({ event }));
    return { kind: "page", cursor: `${log.length}`, events, hasMore: false };
  }
  const host = { api, transcripts: async () => ({ readSessionTranscriptRawDelta }) };
  const runtimeSettings = { model: {}, limits: { promptTokenBudget: WINDOW } };
  const ref = { sessionId: "s", sessionKey: "agent:main:main", tokenBudget: WINDOW, runtimeSettings };
  return {
    async turn() {
      const engine = new ContextEngine(host, config);
      const { estimatedTokens } = await engine.assemble({ ...ref, messages: log.slice(-100) });
      if (estimatedTokens === 0) throw new Error("The plugin assembled nothing.");
      await engine.commitTurn(ref);
      await engine.maintain(ref);
    },
    stop: closeEngines,
  };
}

async function pi(folder: string, log: unknown[]): Promise<Plugin> {
  const engine = await createEngine({ store: join(folder, "store.sqlite"), config: {} });
  const manager = {
    getSessionId: () => "s",
    getLeafEntry: () => entryAt(log, log.length - 1),
    getEntry: (id: string) => entryAt(log, Number(id)),
  };
  const branch = new Branch(manager, { sessionEntryToContextMessages: ({ message }) => [message] });
  return { turn: async () => takeTurn(await branch.storeIn(engine)), stop: () => engine.close() };
}

/** After a start Claude Code hands over all that follows its last compaction, and from then on what is new. */
async function claudeCode(folder: string, log: unknown[]): Promise<Plugin> {
  const engine = await createEngine({ store: join(folder, "store.sqlite"), config: {} });
  const { checkpoint } = (await (await engine.session("s", { format: "anthropic" })).rejoin({ window: WINDOW }))
    .context;
  const opening = checkpoint ? [{ role: "user", content: checkpoint.text }] : [];
  const inBlocks = ({ role, content }) => ({
    role,
    content: Array.isArray(content) ? content : [{ type: "text", text: content }],
  });
  let isWhole = true;
  return {
    async turn(added) {
      const messages = isWhole ? [...opening, ...log.slice(checkpoint?.through)] : log.slice(-added);
      await takeTurn(await follow(engine, { session: "s", isWhole, messages: messages.map(inBlocks) }));
      isWhole = false;
    },
    stop: () => engine.close(),
  };
}

async function measure(start: typeof pi, format: Format, length: number): Promise<{ start: number; turn: number }> {
  const folder = mkdtempSync(join(tmpdir(), "throughline-bench-"));
  const log: unknown[] = [];
  function grow(): number {
    const stamped = (raw, index: number): unknown =>
      format === "pi" ? { ...raw, timestamp: log.length + index } : raw;
    const added = exchange(format, log.length, 8).map(stamped);
    log.push(...added);
    return added.length;
  }
  while (log.length < length) grow();
  const [starts, turns] = [[], []];
  for (let run = 0; run <= STARTS; run++) {
    let started = loopTime();
    const plugin = await start(folder, log);
    for (let turn = 0; turn <= TURNS / STARTS; turn++) {
      await plugin.turn(grow());
      // The first run stores the log.
      if (run > 0) (turn === 0 ? starts : turns).push(loopTime() - started);
      started = loopTime();
    }
    await plugin.stop();
  }
  rmSync(folder, { recursive: true });
  return { start: median(starts), turn: median(turns) };
}

const PLUGINS = [
  ["OpenClaw", openClaw, "pi"],
  ["pi", pi, "pi"],
  ["Claude Code", claudeCode, "anthropic"],
] as const;

const rows = {};
for (const [name, start, format] of PLUGINS) {
  const long = await measure(start, format, 10_000);
  const short = await measure(start, format, 100);
  rows[name] = {
    "turn at 100, ms": short.turn,
    "at 10,000, times that": long.turn / short.turn,
    "start at 100, ms": short.start,
    "start at 10,000, times that": long.start / short.start,
  };
}
console.table(rows);
