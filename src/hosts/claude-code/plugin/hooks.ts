// The hooks module. `install` copies this folder into Claude Code, so nothing in it may import from outside it.
import type { ApiMessage, Client, CompactAnswer, CompactEvent, On, Step, StepEvent, ToolEvent } from "./api.ts";
import { Channel } from "./channel.ts";
import { type Installed, type PluginCalls, UNDO, type Update, type WorkerCalls } from "./protocol.ts";

interface Worker {
  readonly channel: Channel<WorkerCalls>;
  readonly token: unknown;
  /** The end of what it has written to standard error. */
  errors: string;
}

/** A write to a child is at most 4 MiB. */
const PIECES = /.{1,500000}/gsu;
const LONGEST_ERROR = 400;

let worker: Promise<Worker> | undefined;
/** For each loop, how many of its messages the worker has, and what the first and the last of them were. */
const handedOver = new Map<string, { readonly count: number; readonly ends: string }>();
/** The messages of each loop's latest request, until its turn ends. */
const requests = new Map<string | undefined, readonly ApiMessage[]>();
let lastWarning = "";

const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

async function readInstalled($: Client): Promise<Installed> {
  return JSON.parse(await $.fs.read(`${$.plugin.root}/throughline.json`));
}

function pluginCalls($: Client): PluginCalls {
  const running = new Map<number, AbortController>();
  return {
    complete({ id, request }) {
      const controller = new AbortController();
      running.set(id, controller);
      return $.model.complete(request, { signal: controller.signal }).finally(() => running.delete(id));
    },
    cancel: (id) => running.get(id)?.abort(),
    async limits() {
      const { window, breakdown } = (await $.session.usage({ breakdown: "summary" })).context;
      return { window, breakdown, model: await $.session.model() };
    },
    tell: (text) => $.ui.log(text),
  };
}

async function readPiece($: Client, from: Worker): Promise<void> {
  const piece = await $.process.read({ token: from.token });
  if ("exit" in piece) from.channel.end(`its worker stopped. ${from.errors}`.trim());
  else if (piece.stream === "stdout") from.channel.receive(piece.text);
  else from.errors = (from.errors + piece.text).slice(-LONGEST_ERROR);
}

async function readAll($: Client, from: Worker): Promise<void> {
  while (from.channel.isOpen) await readPiece($, from).catch((error: unknown) => from.channel.end(error));
}

async function startWorker($: Client): Promise<Worker> {
  const { token } = await $.process.open({ argv: (await readInstalled($)).argv });
  let written = Promise.resolve();
  const write = (line: string): Promise<void> => {
    for (const text of line.match(PIECES) ?? []) written = written.then(() => $.process.send({ token, text }));
    return written;
  };
  const started = { channel: new Channel<WorkerCalls>(write, pluginCalls($)), token, errors: "" };
  void readAll($, started);
  return started;
}

/** The worker, which is started again if it has stopped. */
function workerFor($: Client): Promise<Worker> {
  const restart = (): Promise<Worker> => {
    handedOver.clear();
    return startWorker($);
  };
  worker = worker?.then((last) => (last.channel.isOpen ? last : restart()), restart) ?? restart();
  return worker;
}

/** A hook has ten seconds, not counting the time for which a call on `$` is under way. So it waits by reading. */
async function patiently<T>($: Client, from: Worker, answer: Promise<T>): Promise<T> {
  let isSettled = false;
  const settled = Promise.allSettled([answer]).then(() => {
    isSettled = true;
  });
  while (!isSettled) await Promise.race([settled, readPiece($, from).catch(() => settled)]);
  return answer;
}

async function messagesOf($: Client, agentId: string | undefined): Promise<ApiMessage[]> {
  const messages = await $.session.messages({ as: "api", agentId });
  if (Array.isArray(messages)) return messages;
  throw new Error(messages.deny);
}

/** Makes a call that brings the worker up to date with a loop, by way of as few messages as will do. */
async function handOver<T>(
  $: Client,
  { agentId, messages }: { readonly agentId?: string; readonly messages: readonly ApiMessage[] },
  call: (to: Worker, update: Update) => Promise<T>,
): Promise<T> {
  const [to, session] = await Promise.all([workerFor($), $.session.id()]);
  const key = `${session} ${agentId}`;
  const endsAt = (count: number): string => JSON.stringify([messages[0], messages[count - 1]]);
  const last = handedOver.get(key);
  const known = last && last.ends === endsAt(last.count) ? last.count : 0;
  handedOver.set(key, { count: messages.length, ends: endsAt(messages.length) });
  try {
    return await call(to, { session, agentId, messages: messages.slice(known), isWhole: known === 0 });
  } catch (error) {
    handedOver.delete(key);
    throw error;
  }
}

const lastReplyIn = (messages: readonly ApiMessage[]): number =>
  messages.findLastIndex(({ role }) => role === "assistant");

/** Without a prompt that was never answered, which the user may yet take back. */
function answeredPart(messages: readonly ApiMessage[]): readonly ApiMessage[] {
  return messages.slice(0, lastReplyIn(messages) + 1 || undefined);
}

function warn($: Client, error: unknown): void {
  const warning = `Throughline can't follow this conversation: ${reasonOf(error)} Run \`throughline doctor\`.`;
  if (warning !== lastWarning) $.ui.log(warning);
  lastWarning = warning;
}

/** Claude Code's own side jobs have loops too, each a copy of the main one. Only those that it lists are agents. */
async function followedMessages($: Client, agentId: string | undefined): Promise<ApiMessage[] | undefined> {
  if (agentId !== undefined && !(await $.agent.list()).some(({ id }) => id === agentId)) return undefined;
  return messagesOf($, agentId);
}

async function* onStep($: Client, event: StepEvent, next: (event: StepEvent) => Step): Step {
  const { agentId, model } = event;
  const messages = await followedMessages($, agentId);
  if (messages) requests.set(agentId, messages);
  const result = yield* next(event);
  const { usage } = result;
  if (messages && usage) {
    const told = handOver($, { agentId, messages }, (to, update) =>
      to.channel.call("answered", { ...update, model, usage }),
    );
    told.catch((error: unknown) => warn($, error));
  }
  return result;
}

async function endTurn($: Client, agentId: string | undefined): Promise<void> {
  requests.delete(agentId);
  const messages = await followedMessages($, agentId);
  if (!messages) return;
  const stored = handOver($, { agentId, messages: answeredPart(messages) }, async ({ channel }, update) => {
    await channel.call("store", update);
    await channel.call("idle", null);
  });
  // A headless run would otherwise exit in the middle of a summary that has been paid for.
  $.session.waitUntil(stored.catch((error: unknown) => warn($, error)));
}

async function compact($: Client, event: CompactEvent, signal: AbortSignal): Promise<CompactAnswer> {
  const { agentId } = event;
  const messages = await messagesOf($, agentId);
  return handOver($, { agentId, messages }, (to, update) => {
    const interrupt = (): void =>
      void to.channel.call("interrupt", { session: update.session, agentId }).catch(reasonOf);
    signal.addEventListener("abort", interrupt);
    const answer = patiently($, to, to.channel.call("compact", { ...update, event }));
    return answer.finally(() => signal.removeEventListener("abort", interrupt));
  });
}

async function runCommand($: Client, typed: string): Promise<string> {
  if (typed.trim().toLowerCase() === UNDO) {
    $.clock.after(0, () => $.command.run({ command: "compact", args: UNDO }));
    return "Taking the last compaction back.";
  }
  const messages = answeredPart(await messagesOf($, undefined));
  return handOver($, { messages }, (to, update) => patiently($, to, to.channel.call("command", { ...update, typed })));
}

/** A tool may run while the reply that calls it is still arriving, so that reply isn't handed over yet. */
async function recall($: Client, event: ToolEvent): Promise<string> {
  const { tool, agentId } = event;
  const messages = requests.get(agentId) ?? answeredPart(await messagesOf($, agentId));
  return handOver($, { agentId, messages }, (to, update) =>
    patiently($, to, to.channel.call("recall", { ...update, tool, input: event })),
  );
}

export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    workerFor($).catch((error: unknown) => warn($, error));
    await $.command.register({
      name: "throughline",
      description: "Show how full the context is, pin what must stay, or undo a compaction",
      argumentHint: "[status | pin TEXT | unpin | undo | history | search WORDS]",
    });
    return next(event);
  });

  on("turn.step", onStep);

  on("turn.complete", async ($, event, next) => {
    await endTurn($, event.agentId);
    return next(event);
  });

  on("session.compact", async ($, event, next) => {
    if (event.trigger === "precompute") return { skip: "Throughline prepares the summary." };
    try {
      return await compact($, event, next.signal);
    } catch (error) {
      if (next.signal.aborted) return { skip: "Interrupted." };
      if (event.instructions?.trim() === UNDO) return { skip: `Throughline can't undo: ${reasonOf(error)}` };
      $.ui.log(`Throughline failed, so Claude Code compacts by itself: ${reasonOf(error)}`);
      return next(event);
    }
  });

  on("tool.list", async ($, event, next) => {
    // A checkpoint tells the agent to call these by name, so they can't wait behind a tool search.
    const traits = { mcp: false, isDeferred: false, isReadOnly: true, isConcurrencySafe: true };
    const ours = (await readInstalled($)).tools.map((tool) => ({ ...tool, ...traits }));
    return { value: [...(await next(event)).value, ...ours] };
  });

  on("tool.call", { tool: /^recall_(?:search|read)$/ }, async ($, event) => {
    try {
      return { result: await recall($, event) };
    } catch (error) {
      return { deny: reasonOf(error) };
    }
  });

  on("command.run", { command: "throughline" }, async ($, { args }) => {
    const text = await runCommand($, args).catch((error: unknown) => `Throughline failed: ${reasonOf(error)}`);
    return { text, isTextDisplayOnly: true };
  });
}
