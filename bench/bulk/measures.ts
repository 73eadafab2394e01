// Each export runs in a process of its own, on the build in `dist`.
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Engine } from "../../src/index.ts";
import { THIS_BUILD } from "../released.ts";
import { exchange } from "../scale/log.ts";

export const SESSION = "long";
const MARK = "zqforgottenzq";
const FORMAT = "openai-chat";

async function engineOf(dist: string, store: string): Promise<Engine> {
  return (await import(join(dist, "index.js"))).createEngine({ store });
}

function cpuMilliseconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function cpuOf(work: () => Promise<unknown>): Promise<number> {
  const start = cpuMilliseconds();
  await work();
  return cpuMilliseconds() - start;
}

async function bestOf(runs: number, work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  while (times.length < runs) times.push(await cpuOf(work));
  return Math.min(...times);
}

const say = (engine: Engine, session: string | undefined, content: string): Promise<unknown> =>
  engine.turn({ format: FORMAT, session, window: 1e6, messages: [{ role: "user", content }], call: async () => ({}) });

export async function searchLong(dist: string, store: string, queries: readonly string[]): Promise<number[]> {
  const session = await (await engineOf(dist, store)).find(SESSION);
  const times: number[] = [];
  for (const query of queries) times.push(await bestOf(3, () => session.search(query)));
  return times;
}

/** A search in the first chat, once a tenth of the chats are stored and once all are. */
export async function searchAmongChats(dist: string, chats: number): Promise<number[]> {
  const engine = await engineOf(dist, ":memory:");
  const chat = (index: number) => [
    { role: "system", content: "You are the support agent of a shop. Help with each order." },
    { role: "user", content: "Hello" },
    { role: "assistant", content: "Hello! Which order can I help with?" },
    { role: "user", content: `My order ${index} is late, and I want a refund for the order.` },
  ];
  const first = await engine.resume({ format: FORMAT, messages: chat(0) });
  const times: number[] = [];
  for (let count = 2; count <= chats; count++) {
    await engine.resume({ format: FORMAT, messages: chat(count) });
    if (count === Math.ceil(chats / 10) || count === chats) times.push(await bestOf(200, () => first.search("order")));
  }
  return times;
}

/** The longest that a request took, by the clock and by the CPU time that the process spent meanwhile. */
export interface Wait {
  readonly wall: number;
  readonly cpu: number;
}

/** Keeps a small turn always under way or due, until `isOver`. */
async function longestWait(request: (index: number) => Promise<unknown>, isOver: () => boolean): Promise<Wait> {
  const longest = { wall: 0, cpu: 0 };
  for (let index = 0; !isOver(); index++) {
    const start = performance.now();
    const cpu = await cpuOf(() => sleep(10).then(() => request(index)));
    longest.wall = Math.max(longest.wall, performance.now() - start - 10);
    longest.cpu = Math.max(longest.cpu, cpu);
  }
  return longest;
}

export interface Forgetting extends Wait {
  readonly megabytes: number;
  readonly seconds: number;
  /** Milliseconds for which another engine that opened the store meanwhile waited. */
  readonly opening: number;
  readonly isGone: boolean;
}

/** Fills the store up with photos, and forgets a session of 200 messages while turns go on. */
export async function forgetInLarge(dist: string, store: string, bytes: number): Promise<Forgetting> {
  const engine = await engineOf(dist, store);
  const secret = Array.from({ length: 200 }, (_, index) => ({ role: "user", content: `${MARK} number ${index}` }));
  await engine.resume({ format: FORMAT, session: "gone", messages: secret });
  const url = `data:image/png;base64,${randomBytes(1_500_000).toString("base64")}`;
  for (let index = 0; statSync(store).size < bytes; index++) {
    // Each differs, because 0.1.0 stores equal openings once.
    const content = [
      { type: "text", text: `Photo ${index}` },
      { type: "image_url", image_url: { url } },
    ];
    await engine.resume({ format: FORMAT, session: `photo-${index}`, messages: [{ role: "user", content }] });
  }
  await say(engine, "warm", "Hello");
  const megabytes = statSync(store).size / 1e6;
  let seconds = 0;
  const waiting = longestWait(
    (index) => say(engine, `other-${index}`, "Hello"),
    () => seconds > 0,
  );
  const start = performance.now();
  const forgetting = engine.forget([{ owner: "", id: "gone" }]).then(() => {
    seconds = (performance.now() - start) / 1000;
  });
  await sleep(500);
  await engineOf(dist, store);
  const opening = performance.now() - start - 500;
  await forgetting;
  const wait = await waiting;
  const isGone = spawnSync("grep", ["-rqaF", MARK, dirname(store)]).status === 1;
  return { ...wait, megabytes, seconds, opening, isGone };
}

/** Short chats pass through the middleware's store until it has taken one and a half times its limit. */
export async function evict(dist: string, bytes: number): Promise<Wait> {
  const { bounded } = await import(join(dist, dist === THIS_BUILD ? "session/bounded.js" : "engine/bounded.js"));
  const engine: Engine = bounded(await engineOf(dist, ":memory:"), { sessions: 1_000, bytes });
  const textOf = (chat: number): string =>
    JSON.stringify(Array.from({ length: 20 }, (_, step) => exchange(20 * chat + step)));
  let stored = 0;
  const send = (index: number): Promise<unknown> => {
    const text = textOf(index);
    stored += text.length;
    return say(engine, `chat-${index}`, text);
  };
  for (let index = 1; stored < 0.9 * bytes; index++) await send(1e5 + index);
  return longestWait(send, () => stored > 1.5 * bytes);
}
