import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { createEngine } from "../../src/index.ts";
import { sqlite } from "../../src/sqlite.ts";
import { scratchFolder } from "../engine/harness.ts";
import { jsonl, pi, piEntries, piLog } from "../transcripts/fixtures.ts";
import { configFor, numbered, originals, range } from "./scripted.mjs";

const WORK = ["append", "import", "compaction", "succession"];
const KILLS = Number(process.env.KILLS ?? 4);
/** Later kills meet a store that has recovered from earlier ones, and one that stays small enough to check whole. */
const KILLS_A_STORE = 20;

/** A kill comes in this round of the work, after this percentage of the time that the round before it took. */
const moments = fc.sample(fc.record({ round: fc.integer({ min: 2, max: 3 }), percent: fc.nat(90) }), {
  seed: Number(process.env.FUZZ_SEED ?? 7),
  numRuns: KILLS,
  unbiased: true,
});

/** Resolves with the last that the victim said of each thing. */
async function kill(args, work, { round, percent }) {
  const child = spawn(process.execPath, [join(import.meta.dirname, "victim.mjs"), ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const told = { messages: 0, checkpoints: 0 };
  let [rounds, began, took] = [0, 0, 0];
  createInterface(child.stdout).on("line", (line) => {
    const report = JSON.parse(line);
    if (report.doing && told.doing === work) took = report.at - began;
    Object.assign(told, report);
    if (report.doing !== work) return;
    began = report.at;
    if (++rounds === round) setTimeout(() => child.kill("SIGKILL"), (took * percent) / 100);
  });
  expect((await once(child, "close"))[1]).toBe("SIGKILL");
  return told;
}

async function contentsOf(session) {
  const history = (await session.history()).map(({ number, through, atSeq, state }) => [number, through, atSeq, state]);
  return { messages: await originals(session), history, context: await session.context() };
}

/** A log that is stored in several writes because of its compactions, and an archive that is because of its size. */
async function filesToImport(folder) {
  const entries = [];
  for (const turn of range(1, 60)) {
    entries.push(...piEntries([...pi.user(`Question ${turn}`), ...pi.assistant(`Answer ${turn}`)]));
    const firstKeptEntryId = `e${entries.length - 1}`;
    if (turn % 14 === 0) entries.push({ type: "compaction", summary: `Up to turn ${turn}`, firstKeptEntryId });
  }
  const [log, archive] = [join(folder, "log.jsonl"), join(folder, "archive.jsonl")];
  writeFileSync(log, jsonl(piLog(entries)));
  const engine = await createEngine({ store: ":memory:", config: configFor(folder) });
  await engine.import(log, { session: "s" });
  const session = await engine.find("s");
  const files = [{ path: log, whole: await contentsOf(session) }];
  if (KILLS > WORK.length) {
    await session.append(range(1, 2_000).flatMap((turn) => pi.user(`Remark ${turn}`)));
    await writeFile(archive, session.export());
    files.push({ path: archive, whole: await contentsOf(session) });
  }
  await engine.close();
  return files;
}

async function expectImportResumes(engine, { session: id, messages: acknowledged }, { path, whole }) {
  const [partial] = await engine.sessions({ id });
  const stored = partial ? await originals(await engine.find(id)) : [];
  expect(stored).toEqual(whole.messages.slice(0, Math.max(stored.length, acknowledged)));
  const { added } = await engine.import(path, { session: id });
  expect(added).toBe(whole.messages.length - stored.length);
  expect(await contentsOf(await engine.find(id))).toEqual(whole);
}

/** The victim appends four messages at a time, and after each four may make a checkpoint with one note. */
async function expectWhole(session, work, told) {
  const { messages, context } = await contentsOf(session);
  const history = await session.history();
  const { length } = messages;
  expect([told.messages, told.messages + 4]).toContain(length);
  expect(messages).toEqual(range(1, length).map(numbered));
  expect(await session.search(`mail${length}x`, { limit: 1 })).toMatchObject([{ seq: length }]);

  expect([told.checkpoints, told.checkpoints + 1]).toContain(history.length);
  const numbers = range(1, history.length);
  const successor = work === "succession";
  expect(history).toMatchObject(numbers.map((number) => ({ number, through: number * 4, successor })));
  expect((await session.notes()).map(({ text }) => text)).toEqual(numbers.map((number) => `Note ${number}.`));
  const checkpoint = history.slice(-1).map(({ text }) => ({ role: "user", content: text }));
  expect(context).toEqual([...checkpoint, ...messages.slice(history.length * 4)]);
  expect(await session.append([numbered(length + 1)])).toBe(length + 1);
}

function integrityOf(store) {
  const database = new (sqlite().DatabaseSync)(store);
  const { integrity_check } = database.prepare("pragma integrity_check").get();
  database.close();
  return integrity_check;
}

it("reopens after SIGKILL with all that was acknowledged, and nothing half done", {
  timeout: 60_000 + KILLS * 20_000,
}, async ({ annotate }) => {
  const folder = scratchFolder();
  const files = await filesToImport(folder);
  const interrupted = {};
  for (const [index, moment] of moments.entries()) {
    const store = join(folder, `${Math.floor(index / KILLS_A_STORE)}.sqlite`);
    const [work, id] = [WORK[index % WORK.length], `s${index}`];
    const file = work === "import" ? files[Math.floor(index / WORK.length) % files.length] : undefined;
    const told = await kill([store, work, id, file?.path ?? ""], work, moment);
    interrupted[told.doing] = (interrupted[told.doing] ?? 0) + 1;

    const engine = await createEngine({ store, config: configFor(folder) });
    try {
      await (file ? expectImportResumes(engine, told, file) : expectWhole(await engine.find(id), work, told));
    } finally {
      await engine.close();
    }
    expect(integrityOf(store)).toBe("ok");
  }
  await annotate(`Kills by the work that they interrupted: ${JSON.stringify(interrupted)}`);
});
