import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { serve } from "../models/setup.ts";
import { MEMORY_NOTE, SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { chat, DEMO, newUser, RULE } from "./run.ts";

async function withDemo() {
  const user = newUser();
  const engine = await user.engine();
  await engine.import(DEMO, { session: "s" });
  const out = async (...args) => (await user.run(...args, "--session", "s")).stdout;
  return { user, engine, out, session: await engine.find("s") };
}

describe("the session commands", () => {
  it("create no store just to read it", async () => {
    const user = newUser();
    const [sessions, status] = await Promise.all([user.json("sessions"), user.run("status", "--session", "s")]);
    expect(sessions).toEqual([]);
    expect(status).toMatchObject({ code: 1, stderr: expect.stringContaining(`no store at ${user.store}`) });
    expect(readdirSync(user.home)).toEqual([]);
  });

  it("list sessions, and ask for the owner where ids clash", async () => {
    const user = newUser();
    const engine = await user.engine();
    for (const owner of ["red", "blue"]) await engine.import(DEMO, { session: "s", owner });
    const [list, unclear, status] = await Promise.all([
      user.run("sessions"),
      user.run("status", "--session", "s"),
      user.run("status", "--session", "s", "--owner", "red"),
    ]);
    expect(list.stdout).toMatch(
      /^SESSION +OWNER +FORMAT +MESSAGES +UPDATED +COMPACTIONS +OPENING\ns +blue +openai-chat +46 /,
    );
    expect(unclear).toMatchObject({ code: 1, stderr: expect.stringContaining("Several owners") });
    expect(status.stdout).toContain("Messages: 46 stored, 46 in context");
  });

  it("commit the very checkpoint that was previewed, then undo, restore and branch it", async () => {
    const { user, engine, session, out } = await withDemo();
    const previewed = await out("compact", "--preview", "--focus", "the migration");
    expect(previewed).toContain(RULE);
    expect(await session.history()).toEqual([]);
    const committed = await user.json("compact", "--session", "s", "--commit");
    expect(committed).toMatchObject({
      compacted: true,
      summary: previewed.trimEnd(),
      messages: await session.context(),
    });

    await session.append(chat(1));
    expect(await out("undo")).toContain("The context has 48 messages");
    const [history, shown, branch] = await Promise.all([
      out("history"),
      out("show", "--checkpoint", "1"),
      out("branch", "1"),
    ]);
    expect(history).toMatch(/^1\. .* manual, messages 1–46, .* tokens \(undone, focus: the migration\)\n$/);
    expect(shown).toBe(previewed);
    expect(await (await engine.find(branch.trim())).context()).toEqual(committed.messages);
    await out("restore", "1");
    expect(await session.context()).toEqual([...committed.messages, ...chat(1)]);
  });

  it("leave a session unchanged and free to compact when Ctrl-C stops its compaction", async () => {
    const { user, session } = await withDemo();
    const server = await serve({ respond: summarizers.hanging });
    const { child, done } = user.start([
      "compact",
      "--session",
      "s",
      "--config",
      user.config(server),
      "--model",
      "local/m",
    ]);
    await vi.waitFor(() => expect(server.requests).not.toEqual([]), 30_000);
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: "SIGINT", stdout: "" });
    const store = await openStore(user.store);
    expect(await store.lease(session, 1)).toBeDefined();
    await store.close();
    expect(await session.history()).toEqual([]);
  });

  it("pin text or a message, list the pins and unpin", async () => {
    const { user, out } = await withDemo();
    expect(await out("pin", "Deploy", "on Tuesdays.")).toBe("Pin 1: Deploy on Tuesdays.\n");
    expect(await out("pin", "14")).toMatch(/^Pin 2 \(message 14\): No Redis/);
    await out("unpin", "1");
    expect(await user.json("pin", "--session", "s")).toMatchObject([{ id: 2, seq: 14 }]);
  });

  it("find a message and show it in full, or from the hit's offset", async () => {
    const { user, session, out } = await withDemo();
    const content = `${"Nothing here. ".repeat(2_000)}The code is ZX-4471.`;
    await session.append([{ role: "user", content }]);
    const { hits } = await user.json("search", "ZX-4471", "--session", "s");
    const [{ seq, offset }] = hits;
    const [whole, rest] = await Promise.all([
      out("show", "47"),
      user.json("show", `${seq}`, "99", "--offset", `${offset}`, "--session", "s"),
    ]);
    expect(whole).toBe(`[#47 user]\n${content}\n`);
    expect(rest).toEqual([{ seq: 47, role: "user", text: content.slice(offset), message: { role: "user", content } }]);
  });

  it("spell control sequences out for a terminal, and keep them for a pipe", async () => {
    const { user, session, out } = await withDemo();
    const content = "title\u001b]0;changed\u0007 \u009b2J\rover\r\nnext";
    await session.append([{ role: "user", content }]);
    const node = ["--import", "data:text/javascript,process.stdout.isTTY=true"];
    const [terminal, pipe] = await Promise.all([
      user.start(["show", "47", "--session", "s"], { node }).done,
      out("show", "47"),
    ]);
    expect(terminal.stdout).toBe("[#47 user]\ntitle\\u001b]0;changed\\u0007 \\u009b2J\\u000dover\nnext\n");
    expect(pipe).toContain(content);
  });

  it("leave none of a forgotten session's text in the database or the memory files", async () => {
    const { user, engine, out } = await withDemo();
    await engine.import(user.save("other.json", chat(2)), { session: "other" });
    await engine.close();
    await out("compact", "--config", user.config(await serve({ respond: summarizers.good })), "--model", "local/m");
    const traces = () => {
      const files = readdirSync(user.path("data"), { recursive: true, withFileTypes: true }).filter((f) => f.isFile());
      const all = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join("");
      return [RULE, "evt_8Kq2vN41", SUMMARY_MARKER, `- ${MEMORY_NOTE} <!--`, "Question 2"].filter((text) =>
        all.includes(text),
      );
    };
    expect(traces()).toHaveLength(5);
    expect(await out("forget")).toContain("46 messages erased");
    expect(traces()).toEqual(["Question 2"]);
  });
});
