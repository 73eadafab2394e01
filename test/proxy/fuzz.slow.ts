import fc from "fast-check";
import { expect, it } from "vitest";
import { Chat, PROTOCOLS, pastTurns } from "./clients.ts";
import { before } from "./raw.ts";
import { setUp } from "./setup.ts";

const numRuns = Number(process.env.FUZZ_RUNS ?? 25);
const seed = Number(process.env.FUZZ_SEED ?? 1);
const TIMEOUT = 60_000 + numRuns * 500;

const WORDS = ["user", "assistant", "system", "tool", "text", "tool_use", "tool_result", "thinking", "function_call"];
const odd = fc.oneof(
  fc.constantFrom(undefined, null, "", [], {}, [null], [{}], -1, 1e308, true, "\ud800", "\0", "__proto__"),
  fc.constantFrom(...WORDS, "/status", "/compact x", "/new", "compaction", "reasoning", "item_reference", "error"),
  fc.jsonValue({ maxDepth: 2 }),
);
const edits = fc.array(fc.record({ place: fc.nat(), value: odd }), { maxLength: 4 });

/** A copy with some of its values, at any depth, replaced. */
function mutated(original, changes) {
  const copy = structuredClone(original);
  const placesIn = (holder) =>
    Object.entries(holder).flatMap(([key, value]) => [
      [holder, key],
      ...(value && typeof value === "object" ? placesIn(value) : []),
    ]);
  for (const { place, value } of changes) {
    const places = placesIn(copy);
    const [holder, key] = places[place % places.length];
    holder[key] = structuredClone(value);
  }
  return copy;
}

/** The proxy reports a fault of its own with status 500, and a hang ends with the timeout. */
async function expectAnswer(app, body, headers = {}) {
  const response = await app.post(body, { headers, signal: AbortSignal.timeout(30_000) });
  expect(`${response.status} ${await response.text()}`).not.toMatch(/^50\d .*Throughline/);
}

it.each(PROTOCOLS)(
  "answers every damaged %s request",
  async (protocol) => {
    const { chat, proxy } = await setUp({ window: 3_000, provider: { keepBodies: false } });
    const app = Object.assign(chat(protocol), { history: pastTurns(4) });
    await app.say("Read it.");
    const cases = fc.record({
      edits,
      last: fc.constantFrom("Go on.", "Go on.", "/compact", "/status", "/new"),
      stream: fc.boolean(),
      session: fc.constantFrom("", "", "a", "b ü"),
      cut: fc.option(fc.nat(), { freq: 2 }),
    });
    const property = fc.asyncProperty(cases, async ({ edits, last, stream, session, cut }) => {
      const body = { ...app.body([...app.history, { role: "user", content: last }]), stream };
      const text = JSON.stringify(mutated(body, edits));
      await expectAnswer(app, cut % 4 === 1 ? text.slice(0, cut % text.length) : text, { "x-session-id": session });
    });
    await fc.assert(property, { numRuns, seed, endOnFailure: true });
    expect(proxy.logs.filter(({ msg }) => msg === "background work failed")).toEqual([]);
  },
  TIMEOUT,
);

it.each(PROTOCOLS)(
  "relays every damaged %s reply",
  async (protocol) => {
    const { provider } = await setUp();
    const replyTo = async (stream) => {
      const direct = Object.assign(new Chat(provider.url, protocol, { stream }), {
        history: [{ role: "user", content: "Read it." }],
      });
      return (await direct.post()).text();
    };
    const whole = JSON.parse(await replyTo(false));
    const events = (await replyTo(true)).match(/(?<=^(?:data: )?)\{.*/gm).map((data) => JSON.parse(data));
    let reply: { type: string; text: string };
    const { proxy } = await before((_, response) => response.setHeader("content-type", reply.type).end(reply.text));
    const property = fc.asyncProperty(edits, fc.boolean(), async (changes, stream) => {
      const inLines = protocol === "ollama";
      const frame = (event) => (inLines ? `${JSON.stringify(event)}\n` : `data: ${JSON.stringify(event)}\n\n`);
      reply = stream
        ? {
            type: inLines ? "application/x-ndjson" : "text/event-stream",
            text: mutated(events, changes).map(frame).join(""),
          }
        : { type: "application/json", text: JSON.stringify(mutated(whole, changes)) };
      const response = await new Chat(proxy.url, protocol, { stream }).post(
        {},
        { signal: AbortSignal.timeout(30_000) },
      );
      expect([response.status, await response.text()]).toEqual([200, reply.text]);
    });
    await fc.assert(property, { numRuns, seed, endOnFailure: true });
  },
  TIMEOUT,
);

it("passes on JSON that is nested too deeply to store", async () => {
  const { proxy, seen } = await before((_, response) => response.end("{}"));
  const deep = `${'{"content":['.repeat(50_000)}${"]}".repeat(50_000)}`;
  const body = `{"messages":[{"role":"user","content":[${deep}]}]}`;
  await expectAnswer(new Chat(proxy.url, "anthropic"), body);
  expect(seen.map((request) => request.body.length)).toEqual([body.length]);
});
