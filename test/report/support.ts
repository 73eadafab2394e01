import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildReport } from "../../src/hosts/report/build-report.ts";
import { startAgent } from "../support/agent.ts";
import { summarizers, withSummarizer } from "../support/provider/summaries.ts";

const MAIN = fileURLToPath(new URL("../../dist/hosts/cli/main.js", import.meta.url));

export const AWKWARD = [
  "</script><script>document.title = 'ran'</script>",
  "<!--<script>",
  '<img src="missing.png" onerror="document.title = \'ran\'">',
  "half \ud83d of a pair, a line separator \u2028, $& and \\u003c",
  "before \0 after",
];

export const chat = (texts) => texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));

export const prose = (topic, words) =>
  Array.from({ length: words }, (_, index) => (index % 8 ? `step${index % 50}` : topic)).join(" ");

/** The real command, in a folder that is also its home. */
export function workplace({ onTestFinished }) {
  const home = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return {
    home,
    save: (name, value) => writeFileSync(join(home, name), JSON.stringify(value)),
    run: (args, input = "") =>
      new Promise((resolve) => {
        const options = { cwd: home, env: { HOME: home }, maxBuffer: 2 ** 28 };
        const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
        execFile(process.execPath, [MAIN, ...args], options, done).stdin.end(input);
      }),
  };
}

export const reportOf = ({ session, engine }, options = {}) =>
  buildReport(session, { config: engine.config, title: session.id, ...options });

/** A priced session with two pins and at least two compactions, the last of which clipped a message. */
export async function compactedAgent({ onTestFinished }) {
  const agent = await startAgent({
    models: [{ id: "priced", contextWindow: 4_096, cost: { input: 3, output: 15, cacheRead: 0.3 } }],
    request: { model: "mock/priced", system: "Be brief." },
  });
  onTestFinished(() => agent.close());
  await agent.say("The harbour code is ZX-4471.");
  await agent.session.pin(1);
  await agent.session.pin("Answer in English.");
  for (let turn = 0; agent.checkpoints().length === 0; turn++) {
    await agent.say(prose(`topic${turn}`, 120));
    await agent.engine.idle();
  }
  await agent.say(prose("oversized", 6_000));
  await agent.engine.idle();
  return agent;
}

/** Message 5 is a tool result that was pruned at message 7. It says "disk full" in its middle and "all done" last. */
export async function prunedAgent({ onTestFinished }) {
  let clock = Date.now();
  const agent = await startAgent({
    window: 16_000,
    now: () => clock,
    config: { contextPruning: { mode: "cache-ttl", keepLastAssistants: 1, minPrunableToolChars: 0 } },
  });
  onTestFinished(() => agent.close());
  await agent.say("Read the log.");
  const call = { id: "c1", type: "function", function: { name: "read", arguments: "{}" } };
  await agent.step([
    { role: "user", content: "Now." },
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: "c1", content: `${prose("log", 1_800)} disk full ${prose("log", 1_800)} all done` },
  ]);
  clock += 3_600_000;
  await agent.say("And then?");
  return agent;
}

/** Two compactions with a recall handle, a harness's rules, and kept words that replaced earlier ones. */
export async function keptWords({ onTestFinished }) {
  const [old, current] = ["Parcels go to the boathouse.", "Parcels go to the <b>mill</b> now."];
  let keep = "";
  const respond = withSummarizer((request) => ({
    text: `${summarizers.good(request).text}\n<keep>\n${keep}\n</keep>`,
  }));
  const recall = { search: "find", read: "open" };
  const agent = await startAgent({ window: 100_000, provider: { respond }, request: { recall } });
  onTestFinished(() => agent.close());
  await agent.say("# AGENTS.md instructions for /srv/shop\n\n<INSTRUCTIONS>\nIndent with tabs.\n</INSTRUCTIONS>");
  for (const [said, lines] of [
    [old, `KEEP: ${old}`],
    [current, `KEEP: ${current}\nREPLACES: ${old}`],
  ]) {
    keep = lines;
    await agent.say(said);
    await agent.session.append(chat(["What else is there?", prose("archive", 3_000)]));
    await agent.session.compact({ recall });
  }
  return agent;
}
