import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { describe, expect, it } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { removeCheckpointCopies } from "../../src/transcripts/checkpoint-copies.ts";
import { jsonl, pi, piEntries, piLog } from "../transcripts/fixtures.ts";
import { DEMO, newUser } from "./run.ts";

const DAY = 86_400_000;
const LOG = jsonl(piLog(piEntries(pi.user("Hello"))));
const indexEntry = (sessionFile) => ({ sessionId: "s1", compactionCheckpoints: [{ preCompaction: { sessionFile } }] });

function openClawFolder() {
  const user = newUser();
  for (const name of ["sessions", "agent"]) mkdirSync(user.path(name));
  const copy = (content = LOG) => user.save(`sessions/s1.checkpoint.${randomUUID()}.jsonl`, content);
  return { user, copy, folder: user.path("sessions") };
}

describe("cleanup", () => {
  it("forgets only the sessions that are old enough", async () => {
    const user = newUser();
    const engine = await user.engine({ now: () => Date.now() + 10 * DAY, config: { workspace: user.path("work") } });
    await engine.import(DEMO, { session: "s" });
    expect(await engine.cleanup({ olderThan: 30 * DAY })).toEqual([]);
    await expect(engine.cleanup({})).rejects.toMatchObject({ code: "invalid_input" });
    const [bare, dry] = await Promise.all([
      user.run("cleanup"),
      user.run("cleanup", "--older-than", "0d", "--dry-run"),
    ]);
    expect(bare.stdout).toContain("Nothing was removed");
    expect(dry.stdout).toBe("Would remove 1 session.\n  s\n");
    expect(await engine.cleanup({ olderThan: 9 * DAY })).toMatchObject([{ id: "s" }]);
    expect(await engine.sessions()).toEqual([]);
  });

  it("removes the checkpoint copies that nothing refers to, and nothing else", async () => {
    const { user, copy, folder } = openClawFolder();
    const childOf = (parentSession) => jsonl([{ type: "session", id: "s2", parentSession }]);
    const indexed = copy(childOf(copy()));
    user.save("sessions/sessions.json", { main: indexEntry(`C:\\moved\\${basename(indexed)}`) });
    user.save("sessions/branch.jsonl", childOf(copy()));
    user.save("sessions/model.checkpoint.100.jsonl", '{"loss":0.3}\n');
    const database = new (sqlite().DatabaseSync)(user.path("agent/openclaw-agent.sqlite"));
    database.exec("create table session_nodes (entry_json)");
    database.prepare("insert into session_nodes values (?)").run(JSON.stringify(indexEntry(copy())));
    database.close();
    const kept = readdirSync(folder);

    const orphan = copy();
    const unused = [orphan, copy(childOf(orphan)), user.save("sessions/s1.checkpoint.old.jsonl", LOG)].sort();
    expect(await removeCheckpointCopies(folder, { dryRun: true })).toEqual(unused);
    expect(await (await user.engine()).import(orphan, { session: "s" })).toMatchObject({ added: 1 });
    expect(await user.json("cleanup", folder)).toEqual({ dryRun: false, sessions: [], files: unused });
    expect(readdirSync(folder)).toEqual(kept);
  });

  it("removes no copy while the index is damaged", async () => {
    const { user, copy, folder } = openClawFolder();
    copy();
    user.save("sessions/sessions.json", '{"main": {"sessionId"');
    await expect(removeCheckpointCopies(folder)).rejects.toThrow("sessions.json can't be read, so nothing was removed");
    expect(readdirSync(folder)).toHaveLength(2);
  });
});
