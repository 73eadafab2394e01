import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../engine/harness.ts";
import { startTestProxy } from "../support/proxy.ts";
import { PROTOCOLS, pastTurns, prose } from "./clients.ts";
import { setUp } from "./setup.ts";

const parameters = { type: "object", properties: {} };
const TOOL = {
  "openai-chat": (name) => ({ type: "function", function: { name, parameters } }),
  anthropic: (name) => ({ name, input_schema: parameters }),
  gemini: (name) => ({ functionDeclarations: [{ name, parametersJsonSchema: parameters }] }),
  ollama: (name) => ({ type: "function", function: { name, parameters } }),
  "openai-responses": (name) => ({ type: "function", name, parameters }),
};
const NAMES = ["read", "mcp__past__recall_search", "mcp__past__recall_read"];
const handlesIn = ({ text }) => text.match(/rh_\w+/g) ?? [];

/** A chat with the recall tools, too long for the window, whose first message holds `detail`. */
function longChat({ chat }, detail, { protocol = "openai-chat", ...options } = {}) {
  const app = chat(protocol, options);
  app.extra.tools = NAMES.map(TOOL[protocol]);
  app.history = [{ role: "user", content: detail }, { role: "assistant", content: "Noted." }, ...pastTurns(22)];
  return app;
}

async function call(proxy, tool, input, headers = {}) {
  const body = JSON.stringify(input);
  const response = await fetch(`${proxy.url}/throughline/tools/${tool}`, { method: "POST", headers, body });
  return { status: response.status, ...(await response.json()) };
}

const found = async (proxy, handle, query) =>
  (await call(proxy, "recall_search", { handle, query })).hits.map(({ text }) => text);

describe("recall through the proxy", () => {
  it.each(PROTOCOLS)("gives an MCP client a compacted detail by the checkpoint's handle (%s)", async (protocol) => {
    const stage = await setUp();
    const app = longChat(stage, "The locker is in Trondheim.", { protocol });
    await app.say("Go on.");
    const [handle] = handlesIn(stage.lastTurn());
    expect(stage.lastTurn().text).toContain(
      "call mcp__past__recall_search { handle, query } or mcp__past__recall_read",
    );
    const checkpoint = stage.lastTurn().messages[0].text;
    await app.say("And on.");
    expect(stage.lastTurn().messages[0].text).toBe(checkpoint);

    const client = new Client({ name: "test", version: "1.0.0" });
    onTestFinished(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL(`${stage.proxy.url}/throughline/mcp`)));
    const { tools } = await client.listTools();
    expect(tools.map(({ inputSchema }) => inputSchema.required)).toEqual([
      ["handle", "query"],
      ["handle", "from"],
    ]);
    const run = (name, input) => client.callTool({ name, arguments: input });
    const { structuredContent } = await run("recall_search", { handle, query: "locker" });
    expect(structuredContent.hits).toMatchObject([{ seq: 1, text: "The locker is in Trondheim." }]);
    expect((await run("recall_read", { handle, from: 2 })).structuredContent.text).toContain("Noted.");
    expect(await run("recall_read", { handle: "work", from: 1 })).toMatchObject({ isError: true });
  });

  it("keeps two customers behind one key apart, also where their requests began identical", async () => {
    const stage = await setUp();
    const customers = ["Amsterdam", "Brisbane"].map((city) => ({ city, app: longChat(stage, "We share a start.") }));
    await Promise.all(customers.map(({ app }) => app.say("Go on.")));
    const shared = stage.provider.requests.flatMap(handlesIn);
    expect(shared).not.toEqual([]);
    for (const customer of customers) {
      await customer.app.say(`I live in ${customer.city}.`);
      await customer.app.say("/compact");
      await customer.app.say("Thanks.");
      [customer.handle] = handlesIn(stage.lastTurn());
    }
    for (const handle of shared) {
      expect(await found(stage.proxy, handle, "Amsterdam Brisbane")).toEqual([]);
      expect(await call(stage.proxy, "recall_read", { handle, from: 49 })).toMatchObject({ status: 404 });
      expect((await call(stage.proxy, "recall_read", { handle, from: 1 })).text).toContain("We share a start.");
    }
    for (const { city, handle } of customers) {
      expect(await found(stage.proxy, handle, "Amsterdam Brisbane")).toContain(`I live in ${city}.`);
      expect((await found(stage.proxy, handle, "Amsterdam Brisbane")).join()).not.toMatch(
        city[0] === "A" ? "Brisbane" : "Amsterdam",
      );
    }
  });

  it("keeps a handle through a regenerated reply and on a replica, but not through an edit of its messages", async () => {
    const store = join(scratchFolder(), "store.sqlite");
    const stage = await setUp({ proxy: { store } });
    const app = longChat(stage, "The locker is in Trondheim.", { session: "work" });
    await app.say("Go on.");
    const [handle] = handlesIn(stage.lastTurn());
    app.history.splice(-2);
    await app.say("Go on, but differently.");
    expect(handlesIn(stage.lastTurn())).toEqual([handle]);
    const replica = await startTestProxy({ upstream: stage.provider.url, store });
    onTestFinished(() => replica.close());
    expect(await found(replica, handle, "locker")).toEqual(["The locker is in Trondheim."]);

    app.history[0] = { role: "user", content: "The locker is in Bergen." };
    await app.say("Once more.");
    expect(await call(replica, "recall_read", { handle, from: 1 })).toMatchObject({ status: 404 });
    expect(await found(replica, handlesIn(stage.lastTurn())[0], "locker")).toEqual(["The locker is in Bergen."]);
  });

  it("ends a handle when the last session that shows it is forgotten", async () => {
    const stage = await setUp();
    const { engine } = stage.proxy;
    await longChat(stage, "The locker is in Trondheim.", { session: "work" }).say("Go on.");
    const [handle] = handlesIn(stage.lastTurn());
    const session = await engine.find("work");
    await session.branch("copy");
    await engine.forget([{ owner: session.owner, id: "work" }]);
    expect(await found(stage.proxy, handle, "locker")).toHaveLength(1);
    await engine.forget([{ owner: session.owner, id: "copy" }]);
    expect(await call(stage.proxy, "recall_search", { handle, query: "locker" })).toMatchObject({ status: 404 });
  });

  it("recalls clipped text before there is any checkpoint", async () => {
    const stage = await setUp();
    const app = longChat(stage, "");
    app.history = [];
    await app.say(`${prose(1, 6_000)} The fuse is violet. ${prose(2, 4_000)}`);
    const { text } = stage.lastTurn();
    expect(text).not.toMatch(/violet|# Checkpoint/);
    const input = JSON.parse(/mcp__past__recall_read (\{.+?\}) has the original/.exec(text)[1]);
    expect(await call(stage.proxy, "recall_read", input)).toMatchObject({ status: 200, next: { from: 1 } });
    expect(await found(stage.proxy, input.handle, "fuse")).toEqual([expect.stringContaining("The fuse is violet.")]);
  });

  it("keeps handles out of flat summary requests, later checkpoints and the log", async () => {
    const stage = await setUp();
    const app = longChat(stage, "The locker is in Trondheim.");
    await app.say("Go on.");
    const [handle] = handlesIn(stage.lastTurn());
    const lookUp = { name: NAMES[1], arguments: JSON.stringify({ handle, query: "locker" }) };
    app.history.push(
      { role: "user", content: `Is ${handle} a handle?` },
      { role: "assistant", content: null, tool_calls: [{ id: "c1", type: "function", function: lookUp }] },
      { role: "tool", tool_call_id: "c1", content: "Trondheim" },
      ...pastTurns(22),
    );
    await call(stage.proxy, "recall_read", { handle, from: "first" });
    await app.say("Go on.");
    const flat = stage.summaries().filter(({ tools }) => tools.length === 0);
    expect(flat.some(({ text }) => text.includes("a handle?"))).toBe(true);
    expect(flat.flatMap(handlesIn)).toEqual([]);
    expect(handlesIn(stage.lastTurn())).toEqual([expect.not.stringContaining(handle)]);
    expect(JSON.stringify(stage.proxy.logs)).not.toContain("rh_");
  });

  it("writes no handle for an agent that has only one of the tools, or none", async () => {
    const stage = await setUp();
    const app = longChat(stage, "The locker is in Trondheim.");
    app.extra.tools.pop();
    await app.say("Go on.");
    expect(stage.lastTurn().text).toContain("# Checkpoint");
    expect(stage.lastTurn().text).not.toMatch(/rh_|recall_/);
  });

  it("names the tools as a script has to call them, for an agent in code mode", async () => {
    const stage = await setUp();
    const app = longChat(stage, "The locker is in Trondheim.", { protocol: "openai-responses" });
    const declare = (name) =>
      `declare const tools: { mcp__past__${name}(args: { handle: string }): Promise<unknown> };`;
    const description = `Runs JavaScript.\nGive its seq to recall_read.\n${declare("recall_search")}\n${declare("recall_read")}`;
    app.extra.tools = [{ type: "custom", name: "exec", description }];
    await app.say("Go on.");
    expect(stage.lastTurn().text).toContain("call tools.mcp__past__recall_search { handle, query }");
  });

  it("defines the tools for a plain app, explains bad calls, and wants the access token", async () => {
    const { proxy, provider } = await setUp({ proxy: { token: "sesame" } });
    const headers = { "x-throughline-token": "sesame" };
    const { tools } = await (await fetch(`${proxy.baseURL}/throughline/tools`, { headers })).json();
    expect(tools).toMatchObject([{ name: "recall_search", parameters: { type: "object" } }, { name: "recall_read" }]);
    expect(await call(proxy, "recall_read", { from: 1 })).toMatchObject({ status: 401 });
    expect((await fetch(`${proxy.url}/throughline/mcp`, { method: "POST" })).status).toBe(401);
    expect(await call(proxy, "recall_read", { from: 1 }, headers)).toMatchObject({
      status: 400,
      error: { message: expect.stringContaining("handle") },
    });
    expect(await call(proxy, "recall_read", [], headers)).toMatchObject({ status: 400 });
    expect((await fetch(`${proxy.url}/throughline/tools/recall_read`, { headers })).status).toBe(405);
    expect(provider.requests).toEqual([]);
  });
});

describe("/pin and /undo", () => {
  it("pins text into every checkpoint, takes a compaction back, and shows the model neither command", async () => {
    const { chat, lastTurn } = await setUp({ window: 16_000 });
    const app = chat("openai-chat");
    expect(await app.say("/pin Too early.")).toContain("no conversation yet");
    await app.say(`Begin with the ledger. ${prose(1, 900)}`);
    expect(await app.say("/undo")).toContain("no compaction to undo");
    expect(await app.say("/pin Ship on\nFridays only.")).toBe("Pin 1: Ship on Fridays only.");
    await app.say("/compact");
    await app.say("Go on.");
    expect(lastTurn().messages[0].text).toMatch(/^# Checkpoint.*Fridays only/s);
    expect(await app.say("/unpin 1")).toContain("Nothing is pinned.");
    expect(await app.say("/undo")).toContain("undone");
    await app.say("/undo the last edit, please");
    expect(lastTurn().text).not.toMatch(/Checkpoint|\/pin|Fridays/);
    expect(lastTurn().lastUserText).toBe("/undo the last edit, please");
  });
});
