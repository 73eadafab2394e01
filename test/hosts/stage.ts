import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProvider } from "../support/provider/provider.ts";
import { isSideCall, summarizers, withSummarizer } from "../support/provider/summaries.ts";
import type { Driver } from "./driver.ts";

const TOPICS = ["harbour", "orchard", "library", "railway", "bakery", "museum", "glacier"];

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });

/** One line of about so many tokens, which differs from seed to seed. */
export const prose = (seed, tokens = 250) =>
  Array.from(
    { length: Math.ceil(tokens / 17) },
    (_, line) =>
      `The ${TOPICS[(seed + line) % TOPICS.length]} report of week ${seed} has one more ordinary line of text.`,
  ).join(" ");

/** A model that searches for the word after "Recall", repeats what it found, and otherwise says `reply`. */
export const recalling = (reply) => (request) => {
  const last = request.messages.at(-1);
  const query = /Recall (\w+)$/.exec(request.lastUserText)?.[1];
  if (!query) return reply(request);
  return last.role === "tool" ? `Found: ${last.text}` : { toolCalls: [{ name: "recall_search", input: { query } }] };
};

/** One person's client. `rewrite` makes what is sent out of what was said, and `runTool` answers the app's tools. */
export class Client {
  history = [];

  constructor(stage, { rewrite = (history) => history, runTool, ...identity } = {}) {
    Object.assign(this, { stage, rewrite, runTool, identity });
  }

  request(history = this.history) {
    const { system } = this.identity;
    return {
      ...this.identity,
      system: typeof system === "function" ? system() : system,
      messages: this.rewrite(history),
    };
  }

  /** Runs a turn to its end, and gives background work time to finish. */
  async say(content) {
    const history = [...this.history, user(content)];
    do {
      history.push(...(await this.stage.host.ask(this.request(history))));
      for (const { id } of history.at(-1).tool_calls ?? []) {
        history.push({ role: "tool", tool_call_id: id, content: this.runTool() });
      }
    } while (history.at(-1).role === "tool");
    this.history = history;
    if (this.stage.settles) await this.stage.host.idle();
    return history.at(-1).content;
  }

  async talk(turns, tokens = 250) {
    for (let turn = 0; turn < turns; turn++) await this.say(prose(this.history.length, tokens));
  }

  compact = () => this.stage.host.compact(this.request());
  undo = () => this.stage.host.undo(this.request());
}

/** A host before the strict provider, on a SQLite file. `reply` and `summarize` can be assigned at any time. */
export async function startStage(driver: Driver, { window = 4_096, config, store, ...script } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "throughline-host-"));
  const respond = withSummarizer(
    (request) => stage.summarize(request),
    recalling((request) => stage.reply(request)),
  );
  const provider = await startProvider({ window, minCacheTokens: 128, respond });
  const log = (fields, message) => stage.logs.push({ ...fields, message });
  const site = {
    provider,
    providers: { mock: { baseUrl: provider.baseURL, apiKey: "dummy", models: [{ id: "m", contextWindow: window }] } },
    window,
    folder,
    store: store ?? join(folder, "store.sqlite"),
    config: { workspace: join(folder, "workspace"), ...config },
    logger: { info: log, warn: log },
    onEvent: (event) => stage.events.push(event),
    now: () => Date.now() + stage.skipped,
  };
  let replies = 0;
  const stage = {
    site,
    provider,
    events: [],
    logs: [],
    /** How far the engine's clock is ahead, in milliseconds. */
    skipped: 0,
    /** Whether background work ends between turns. */
    settles: true,
    reply: () => `That is answer number ${++replies}, and I have taken good note of all that you said.`,
    summarize: summarizers.good,
    ...script,
    client: (options) => new Client(stage, options),
    turns: () => provider.requests.filter((request) => !isSideCall(request)),
    lastTurn: () => stage.turns().at(-1),
    sideCalls: () => provider.requests.filter(isSideCall),
    refused: () =>
      provider.requests.filter(({ outcome }) => ["invalid", "overflow"].includes(outcome)).map(({ reason }) => reason),
    async restart() {
      await stage.host.close();
      stage.host = await driver(site);
    },
    async close() {
      await stage.host.close();
      await provider.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  stage.host = await driver(site);
  return stage;
}
