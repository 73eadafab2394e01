import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, it, onTestFinished } from "vitest";
import { CLI, chat, DEMO, newUser } from "../cli/run.ts";

async function connect({ env }, options = ["--session", "s"]) {
  const client = new Client({ name: "test", version: "1.0.0" });
  onTestFinished(() => client.close());
  const args = [CLI, "mcp", ...options];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
  return { client, call: (name, input) => client.callTool({ name, arguments: input }) };
}

describe("throughline mcp", () => {
  it("searches and reads the originals of its own session only", async () => {
    const user = newUser();
    const engine = await user.engine();
    await engine.import(DEMO, { session: "s" });
    await engine.import(
      user.save(
        "other.json",
        chat(1, () => "Zanzibar"),
      ),
      { session: "other" },
    );
    await (await engine.find("s")).compact();
    const { client, call } = await connect(user);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["recall_search", "recall_read"]);

    const found = await call("recall_search", { query: "evt_3Rw7mB05", limit: 1 });
    expect(found.structuredContent.hits).toMatchObject([
      { seq: 38, role: "tool", text: expect.stringContaining("2067") },
    ]);
    expect(JSON.parse(found.content[0].text)).toEqual(found.structuredContent);
    expect((await call("recall_read", { from: 38 })).structuredContent.text).toContain("129000");
    expect((await call("recall_search", { query: "Zanzibar", session: "other" })).structuredContent).toEqual({
      hits: [],
    });
    expect(await call("recall_read", { from: 999 })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("no message 999") }],
    });
    expect(await call("recall_read", { from: "first" })).toMatchObject({ isError: true });
  });

  it("serves a session that begins after it has started", async () => {
    const user = newUser();
    const engine = await user.engine();
    const { call } = await connect(user);
    expect(await call("recall_read", { from: 1 })).toMatchObject({ isError: true });
    await (await engine.session("s", { format: "openai-chat" })).append(chat(1));
    expect((await call("recall_read", { from: 1 })).structuredContent).toEqual({ text: "[#1 user]\nQuestion 1" });
  });

  it("serves whichever conversation a handle names, also from a store that is made after it has started", async () => {
    const user = newUser();
    const { call } = await connect(user, []);
    const engine = await user.engine();
    await engine.import(DEMO, { session: "s" });
    const session = await engine.find("s");
    const { summary } = await session.compact({ recall: { search: "recall_search", read: "recall_read" } });
    const [handle] = summary.match(/rh_\w+/);
    expect((await call("recall_read", { handle, from: 38 })).structuredContent.text).toContain("129000");
    expect(await call("recall_read", { handle: "s", from: 38 })).toMatchObject({ isError: true });
  });

  it("ends when its input does, having printed nothing else", async () => {
    const user = newUser();
    await (await user.engine()).import(DEMO, { session: "s" });
    expect(await user.run("mcp", "--session", "s")).toEqual({ code: 0, stdout: "", stderr: "" });
  });
});
