import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { prose } from "../../proxy/clients.ts";
import { type ProviderOptions, type ProviderRequest, startProvider } from "../../support/provider/provider.ts";
import { isSummaryRequest, SUMMARY_MARKER } from "../../support/provider/summaries.ts";
import { Sandbox } from "./sandbox.ts";
import { ScriptedModel } from "./scripted-model.ts";

type ToolCall = { name: string; input: unknown };

/** A real coding agent, as its user sets it up and as its model calls its tools. */
export interface Agent {
  /** The file in the project that it reads its rules from. */
  rulesFile: string;
  /** The provider's window, and any other of its settings. */
  provider: ProviderOptions & { window: number };
  /** How many chapters, of about 2,000 tokens each, it takes to compact three times. 40 by default. */
  chapters?: number;
  /** Puts the client on the PATH, points it at `PROVIDER_URL`, and does what the docs say. */
  setUp(sandbox: Sandbox): unknown;
  /** The command for one prompt. `resume` goes on in the last session, and `plain` is without Throughline. */
  command(prompt: string, options: { resume: boolean; plain: boolean }): string[];
  /** What the docs say to do to be rid of Throughline, if anything. */
  leave?(sandbox: Sandbox): unknown;
  shell(command: string, request: ProviderRequest): ToolCall;
  /** Creates a file, given by its absolute path, with the client's own tool for that. */
  write(path: string, content: string, request: ProviderRequest): ToolCall;
  recall(query: string, request: ProviderRequest): ToolCall;
  /** Tells the agent's requests from titles and the like. By default, they are those that offer tools. */
  isTurn?(request: ProviderRequest): boolean;
  /** Whether the model thinks before each call. */
  thinks?: boolean;
}

export const PROJECT_RULE = "Indent every table with three spaces.";
export const CHAT_RULE = "Never rename a chapter.";
export const DETAIL = "locker 417";
const COMMIT = "Add the reading plan";
const CHANGED_FILE = "reading-plan.md";

function chapter(number) {
  const lines = Array.from({ length: 100 }, (_, line) => prose(number + line, 16));
  if (number === 0) lines[50] = `the spare lantern is kept in ${DETAIL} by the stairs`;
  return lines.join("\n");
}

/** With `THROUGHLINE_REQUESTS` set to a folder, each request is saved there as the model would read it. */
function saveRequests(requests) {
  const folder = process.env.THROUGHLINE_REQUESTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  for (const [index, request] of requests.entries()) {
    const { outcome, reason = "", tokens, cachedTokens, tools, text, rawBody } = request;
    const name = join(folder, `${String(index).padStart(3, "0")}${isSummaryRequest(request) ? "-summary" : ""}`);
    writeFileSync(`${name}.txt`, `${outcome} ${tokens} tokens, ${cachedTokens} cached ${reason}\n${tools}\n${text}`);
    writeFileSync(`${name}.json`, rawBody);
  }
}

/** The agent in a sandbox, in a project with rules and chapters, before the strict provider. */
export async function startAgent(agent: Agent) {
  const model = new ScriptedModel(agent.isTurn);
  const provider = await startProvider({ ...agent.provider, respond: model.respond });
  onTestFinished(() => {
    saveRequests(provider.requests);
    return provider.close();
  });
  const sandbox = new Sandbox(provider);
  const chapters = Array.from({ length: agent.chapters ?? 40 }, (_, number) => `chapter-${number}.txt`);
  for (const [number, name] of chapters.entries()) sandbox.write(`project/${name}`, chapter(number));
  sandbox.write(`project/${agent.rulesFile}`, `# Rules\n\n${PROJECT_RULE}\n`);
  sandbox.git("add", ".");
  sandbox.git("commit", "--quiet", "--message", "Start");
  await agent.setUp(sandbox);

  let resume = false;
  /** Sends one prompt, to which the model answers with `calls`, one a request. Returns what the client printed. */
  async function say(prompt: string, calls: ((request: ProviderRequest) => ToolCall)[] = [], { plain = false } = {}) {
    const thinking = agent.thinks ? "Next step." : undefined;
    model.steps = calls.map((call) => (request) => ({ thinking, toolCalls: [call(request)] }));
    const command = agent.command(prompt, { resume, plain });
    resume = true;
    return sandbox.run(...command);
  }
  const reads = chapters.map((name) => (request) => agent.shell(`cat ${name}`, request));
  return { model, provider, sandbox, say, reads };
}

/** Takes the agent through a task of several windows, a resume and a recall, and then on without Throughline. */
export async function runLongTask(agent: Agent) {
  const started = await startAgent(agent);
  const { model, provider, sandbox, say, reads } = started;
  const half = Math.floor(reads.length / 2);
  const answers = [
    await say(`Write a reading plan, commit it, and then read every chapter. ${CHAT_RULE}`, [
      (request) => agent.write(join(sandbox.project, CHANGED_FILE), "One chapter at a time.\n", request),
      (request) => agent.shell(`git add ${CHANGED_FILE} && git commit -m "${COMMIT}"`, request),
      ...reads.slice(0, half),
    ]),
    await say("Go on with the rest, and then tell me where the lantern is.", [
      ...reads.slice(half),
      (request) => agent.recall("spare lantern", request),
    ]),
  ];
  const turns = [...model.turns];
  const summaries = provider.requests.filter(isSummaryRequest);
  const waitedFor = [...model.waitedFor];
  const sessions = await sandbox.sessions();
  const refused = provider.requests.filter(({ outcome }) => !["ok", "aborted", "pending"].includes(outcome));

  await agent.leave?.(sandbox);
  const lastAnswer = await say("Is anything left?", [], { plain: true });
  return { ...started, answers, turns, summaries, waitedFor, sessions, refused, lastAnswer };
}

type LongTask = Awaited<ReturnType<typeof runLongTask>>;

const checkpointIn = ({ text }) => /# Checkpoint of messages 1-\d+\n.*?\n## Left out/s.exec(text)?.[0];
const placesWithout = (turns, words) => turns.flatMap(({ text }, index) => (text.includes(words) ? [] : [index]));

/** What holds for every agent. The checks are soft, so one run reports all that is wrong. */
const PROMISES = {
  /** No turn fails, no request is invalid, and the conversation is one session. */
  oneSoundSession({ answers, refused, sessions, turns }: LongTask) {
    for (const answer of answers) expect.soft(answer).toContain("Finished.");
    expect.soft(refused.map(({ reason }) => reason)).toEqual([]);
    expect.soft(sessions).toHaveLength(1);
    const checkpoints = new Set(turns.map(checkpointIn).filter(Boolean));
    expect.soft(checkpoints.size, "checkpoints that the model saw").toBeGreaterThanOrEqual(3);
  },
  rulesInEveryRequest({ turns }: LongTask) {
    expect.soft(placesWithout(turns, PROJECT_RULE), "requests without the project's rule").toEqual([]);
    expect.soft(placesWithout(turns, CHAT_RULE), "requests without the rule from the chat").toEqual([]);
  },
  workInCheckpoint({ turns }: LongTask) {
    // The scripted summary borrows words from the conversation, but never a whole subject or a file's name.
    for (const kept of [SUMMARY_MARKER, COMMIT, CHANGED_FILE]) expect.soft(checkpointIn(turns.at(-1))).toContain(kept);
  },
  recall({ turns }: LongTask) {
    expect.soft(turns.at(-2).text.includes(DETAIL), "the detail is in view before the recall").toBe(false);
    expect.soft(turns.at(-1).messages.findLast(({ role }) => role === "tool")?.text).toContain(DETAIL);
  },
  cachedSummaries({ summaries }: LongTask) {
    expect.soft(summaries.length).toBeGreaterThanOrEqual(3);
    for (const { cachedTokens, tokens } of summaries) expect.soft(cachedTokens / tokens).toBeGreaterThan(0.8);
  },
  noWaiting({ waitedFor }: LongTask) {
    expect.soft(waitedFor.length, "summaries that a turn waited for").toBe(0);
  },
  goesOnWithout({ lastAnswer, model }: LongTask) {
    expect.soft(lastAnswer).toContain("Finished.");
    const { text, outcome } = model.turns.at(-1);
    expect.soft(outcome).toBe("ok");
    for (const kept of ["Is anything left?", DETAIL]) expect.soft(text.includes(kept), kept).toBe(true);
  },
};

export function expectPromises(task: LongTask) {
  for (const check of Object.values(PROMISES)) check(task);
}
