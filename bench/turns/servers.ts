// The proxy, a forwarder that only parses and re-serialises, and an upstream that answers at once. Each is a process
// of its own that reports its CPU time, which a busy machine distorts less than the clock.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pino } from "pino";
import { anthropic } from "../../src/hosts/proxy/protocols/anthropic.ts";
import { openAiChat } from "../../src/hosts/proxy/protocols/openai-chat.ts";
import { openAiResponses } from "../../src/hosts/proxy/protocols/openai-responses.ts";
import { startProxy } from "../../src/hosts/proxy/server.ts";
import { answerTo, cpuTime, loopTime, SUMMARY } from "./chat.ts";

export const APIS = new Map([
  ["/v1/chat/completions", openAiChat],
  ["/v1/messages", anthropic],
  ["/v1/responses", openAiResponses],
]);

/** Milliseconds of CPU time since the last reading: in all, and the most for which the event loop was held. */
export interface Reading {
  readonly cpu: number;
  readonly held: number;
}

export interface Server {
  readonly role: string;
  readonly url: string;
  /** Waits for background work. With `watch`, the next reading has `held`, at some cost in CPU time. */
  read(watch?: boolean): Promise<Reading>;
  stop(): Promise<unknown>;
}

export function post(url: string, body: string | Buffer): Promise<IncomingMessage> {
  const headers = { "content-type": "application/json", authorization: "Bearer test-key" };
  return new Promise((resolve, reject) =>
    request(url, { method: "POST", headers }, resolve).on("error", reject).end(body),
  );
}

export async function start(role: keyof typeof ROLES, upstream = "", window = 1_000_000): Promise<Server> {
  const home = mkdtempSync(join(tmpdir(), "throughline-bench-"));
  const env = { HOME: home, NODE_OPTIONS: process.env.NODE_OPTIONS };
  const child = fork(import.meta.filename, [role, upstream, String(window)], { cwd: home, env });
  const closed = once(child, "close").then(() => rmSync(home, { recursive: true, force: true }));
  const [url] = await once(child, "message");
  return {
    role,
    url,
    async read(watch = false) {
      child.send(watch);
      return (await once(child, "message"))[0];
    },
    stop() {
      child.send("stop");
      return closed;
    },
  };
}

interface Listening {
  readonly url: string;
  readonly engine?: { idle(): Promise<unknown> };
}

async function listen(listener: RequestListener): Promise<Listening> {
  const server = createServer({ keepAliveTimeout: 0 }, listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const ROLES = {
  upstream: () =>
    listen(async (incoming, response) => {
      const body = await buffer(incoming);
      const api = APIS.get(incoming.url);
      if (!api) return void response.writeHead(404).end();
      const tokens = Math.round(body.length / 3);
      const usage = { prompt_tokens: tokens, completion_tokens: 14, input_tokens: tokens, output_tokens: 14 };
      const [, ticket] = /Is ticket (\d+) right[^?]{0,300}$/.exec(body.subarray(-400).toString()) ?? [];
      const text = ticket ? answerTo(ticket) : SUMMARY;
      const reply = api.writeReply(text, { body: {}, model: "test-model", fresh: true }).body;
      response.setHeader("content-type", "application/json").end(JSON.stringify({ ...reply, usage }));
    }),
  forwarder: (upstream: string) =>
    listen(async (incoming, response) => {
      const body = JSON.stringify(JSON.parse((await buffer(incoming)).toString()));
      const answer = await post(upstream + incoming.url, body);
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    }),
  proxy: (upstream: string, window: number) =>
    startProxy({
      upstream,
      window,
      host: "127.0.0.1",
      port: 0,
      store: "bench.db",
      maxBodyBytes: 2 ** 26,
      logger: pino({ level: "warn" }),
    }),
};

async function serve(role: string, upstream: string, window: string): Promise<void> {
  const { url, engine }: Listening = await ROLES[role](upstream, Number(window));
  let since = cpuTime();
  let held = 0;
  let watcher: NodeJS.Timeout | undefined;
  process.on("message", async (watch) => {
    if (watch === "stop") process.exit();
    await engine?.idle();
    process.send({ cpu: cpuTime() - since, held });
    clearInterval(watcher);
    [since, held] = [cpuTime(), 0];
    let tick = loopTime();
    if (!watch) return;
    watcher = setInterval(() => {
      const now = loopTime();
      [held, tick] = [Math.max(held, now - tick), now];
    }, 1);
  });
  process.on("disconnect", () => process.exit());
  process.send(url);
}

if (import.meta.main) await serve(process.argv[2], process.argv[3], process.argv[4]);
