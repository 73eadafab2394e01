import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { compactMessages } from "../../src/index.ts";
import { scratchFolder } from "../engine/harness.ts";
import { engineTurn } from "../hosts/drivers/library.ts";
import { RESENDING } from "../hosts/drivers.ts";
import { setUp } from "../hosts/set-up.ts";
import { assistant, prose, user } from "../hosts/stage.ts";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";

afterEach(() => vi.unstubAllEnvs());

describe.each(Object.entries(RESENDING))("%s", (_, driver) => {
  test.each([
    ["an id", "s"],
    ["no id", undefined],
  ])("an undone checkpoint stays undone when a reply is regenerated, with %s", async (_, session) => {
    const stage = await setUp(driver);
    const client = stage.client({ session });
    await client.talk(3);
    await client.compact();
    await client.say("Go on.");
    expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
    await client.undo();
    for (const again of ["Go on.", "Go on, please."]) {
      client.history = client.history.slice(0, -2);
      await client.say(again);
      expect(stage.lastTurn().text).not.toContain(SUMMARY_MARKER);
    }
  });

  test("a store in memory writes no file", async () => {
    const home = scratchFolder();
    vi.stubEnv("HOME", home);
    vi.stubEnv("XDG_DATA_HOME", home);
    const stage = await setUp(driver, { store: ":memory:", config: { workspace: undefined } });
    await stage.client().talk(14);
    expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
    expect([...readdirSync(home), ...readdirSync(stage.site.folder)]).toEqual([]);
  });
});

test("engine.view and status show what a registered context engine assembles", async () => {
  const stage = await setUp(engineTurn, { config: { contextEngine: "recent" } });
  const { engine } = stage.host;
  engine.registerContextEngine({ id: "recent", assemble: ({ messages }) => messages.slice(-2), compact: () => {} });
  const client = stage.client({ session: "s" });
  await client.talk(6);
  const view = await engine.view({ format: "openai-chat", session: "s", messages: client.history });
  expect(view).toMatchObject({ messages: client.history.slice(-2), changed: true });
  const status = await (await engine.find("s")).status();
  expect(status).toMatchObject({ messages: 12, messagesInContext: 2 });
  expect(status.tokens).toBeLessThan(2 * stage.lastTurn().tokens);
});

test("one-off compaction repeats postCompactionSections", async () => {
  const workspace = scratchFolder();
  writeFileSync(join(workspace, "AGENTS.md"), "## Red Lines\nNo force pushes.\n## Style\nTabs.");
  const messages = [1, 2, 3].flatMap((part) => [user(prose(part, 1_000)), assistant("OK.")]);
  const config = { workspace, compaction: { postCompactionSections: ["red lines"] } };
  const compacted = JSON.stringify((await compactMessages(messages, { window: 16_000, config })).messages);
  expect(compacted).toContain("No force pushes.");
  expect(compacted).not.toContain("Tabs.");
});

test("engine.session needs a format only for a session that doesn't exist yet", async () => {
  const { engine } = (await setUp(engineTurn)).host;
  await engine.session("s", { format: "anthropic" });
  await engine.session("s", { format: "ai-sdk", owner: "ann" });
  expect((await engine.session("s")).format).toBe("anthropic");
  expect((await engine.session("s", { owner: "ann" })).format).toBe("ai-sdk");
  await expect(engine.session("new")).rejects.toThrow(/format/);
});
