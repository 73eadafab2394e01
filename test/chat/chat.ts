import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createEngine } from "../../src/index.ts";
import { startProvider } from "../support/provider/provider.ts";
import { isSideCall, isSummaryRequest, summarizers, withSummarizer } from "../support/provider/summaries.ts";

const MAIN = fileURLToPath(new URL("../../dist/hosts/cli/main.js", import.meta.url));

/** A loopback provider, a config whose model `local/m` is on it, and the real command in a home of its own. */
export async function setUp(
  { onTestFinished },
  { reply, summarize = summarizers.good, server: given, config, provider } = {},
) {
  const home = mkdtempSync(join(tmpdir(), "chat-"));
  const server = await startProvider({ window: 4_096, respond: withSummarizer(summarize, reply), ...given });
  const running = new Set();
  onTestFinished(async () => {
    for (const child of running) child.kill("SIGKILL");
    await server.close();
    rmSync(home, { recursive: true, maxRetries: 3 });
  });
  const store = join(home, "store.sqlite");
  const local = { baseUrl: server.url, apiKey: "test", contextWindow: 4_096, ...provider };
  writeFileSync(
    join(home, "config.json"),
    JSON.stringify({ model: "local/m", providers: { local }, store, ...config }),
  );

  function start(args, { terminal = false } = {}) {
    const env = { HOME: home, XDG_DATA_HOME: home, THROUGHLINE_CONFIG: join(home, "config.json") };
    const command = [process.execPath, MAIN, ...args];
    const child = terminal
      ? spawn("script", ["-qec", `stty cols 80; exec '${command.join("' '")}'`, "/dev/null"], { env })
      : spawn(command[0], command.slice(1), { env });
    running.add(child);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    return { child, output, ended: once(child, "close").then(([code]) => ({ ...output, code })) };
  }

  async function withEngine(work) {
    const engine = await createEngine({ store, config: { workspace: home } });
    return work(engine).finally(() => engine.close());
  }

  return {
    server,
    start,
    withEngine,
    /** Pipes these lines to a chat. */
    chat(lines, args = ["--session", "s"]) {
      const { child, ended } = start(["chat", ...args]);
      child.stdin.end([lines].flat().join("\n"));
      return ended;
    },
    stored: (id = "s") =>
      withEngine(async (engine) => {
        const messages = [];
        for await (const message of (await engine.find(id)).messages()) messages.push(message);
        return messages;
      }),
    summaries: () => server.requests.filter(isSummaryRequest),
    turns: () => server.requests.filter((request) => !isSideCall(request)),
    refused: () =>
      server.requests.filter(({ outcome }) => ["invalid", "overflow"].includes(outcome)).map(({ reason }) => reason),
  };
}

export function filler(turns, tokens = 300) {
  const sentence = "The build failed again, so we moved the cache into its own folder. ";
  return Array.from({ length: turns }, (_, turn) => `Part ${turn + 1}. ${sentence.repeat(tokens / 17)}`.trim());
}

/** A model that looks up the word after "Recall", and answers with what it found. */
export function recalling({ messages, lastUserText }) {
  if (messages.at(-1).role === "tool") return `Found: ${messages.at(-1).text}`;
  const query = /Recall (\w+)$/.exec(lastUserText)?.[1];
  return query ? { thinking: "I should look.", toolCalls: [{ name: "recall_search", input: { query } }] } : "OK.";
}
