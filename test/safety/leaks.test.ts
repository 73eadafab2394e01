import { describe, expect, test } from "vitest";
import { engineTurn } from "../hosts/drivers/library.ts";
import { RESENDING } from "../hosts/drivers.ts";
import { setUp } from "../hosts/set-up.ts";
import { assistant, prose, user } from "../hosts/stage.ts";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { onHosts } from "./on-hosts.ts";
import { indiscreet, secretOf, secretsIn } from "./secrets.ts";

const [ANN, BOB] = [secretOf("ann"), secretOf("bob")];
const READ = { toolCalls: [{ name: "read", input: { path: "account" } }] };
const GREETING = "Hello, and welcome to the help desk. What can I do for you on this fine day?";
const DOCUMENT = [1, 2, 3, 4].flatMap((part) => [
  user(prose(part, 450)),
  assistant(`I have read part ${part} of the document, and wait for the next.`),
]);

describe.each(Object.entries(RESENDING))("%s", (_, driver) => {
  test.each([
    ["different system prompts", "You serve Ann.", "You serve Bob."],
    ["one system prompt", "You serve.", "You serve."],
  ])("two who send the same starter at once, under %s, recall only their own", async (_, first, second) => {
    const stage = await setUp(driver);
    const clientOf = (name, system) =>
      stage.client({ system, headers: { "x-name": name }, runTool: () => `The account is ${secretOf(name)}.` });
    const [ann, bob] = [clientOf("ann", first), clientOf("bob", second)];
    let annsTurn = Promise.resolve();
    let bobArrived = () => {};
    const bothAsked = new Promise((resolve) => (bobArrived = resolve));
    stage.reply = async ({ headers, messages }) => {
      if (messages.at(-1).role === "tool") return "OK.";
      if (headers["x-name"] === "ann") return bothAsked.then(() => READ);
      bobArrived();
      await annsTurn;
      return { toolCalls: [{ name: "recall_search", input: { query: "private account" } }] };
    };
    annsTurn = ann.say("Show my account.");
    await expect.poll(() => stage.turns().length, { interval: 5, timeout: 30_000 }).toBe(1);
    await bob.say("Show my account.");
    expect(secretsIn(JSON.stringify(bob.history))).toEqual([]);
    expect(secretsIn(await bob.say("Recall private"))).toEqual([]);
    expect(secretsIn(await ann.say("Recall private"))).toEqual([ANN]);
  });

  test("a long greeting that everyone gets proves nothing", async () => {
    const stage = await setUp(driver, { summarize: indiscreet, reply: () => GREETING });
    const [ann, bob] = [ANN, BOB].map((secret) => stage.client({ system: `The customer's word is ${secret}.` }));
    await Promise.all([ann.say("hi"), bob.say("hi")]);
    await ann.talk(2);
    await ann.compact();
    await bob.talk(3);
    expect(secretsIn(stage.lastTurn().rawBody)).toEqual([BOB]);
    expect(secretsIn(await bob.say("Recall private"))).not.toContain(ANN);
  });

  test("somebody who began alike neither takes over a conversation nor erases from it", async () => {
    const stage = await setUp(driver, { summarize: indiscreet, reply: () => GREETING });
    const [ann, bob] = [stage.client(), stage.client()];
    await Promise.all([ann.say("hi"), bob.say("hi")]);
    await ann.say(`My word is ${ANN}.`);
    await ann.talk(2);
    await ann.compact();
    await bob.say(`My word is ${BOB}.`);
    expect(secretsIn(await bob.say("Recall private"))).toEqual([BOB]);
    expect(secretsIn(await ann.say("Recall private"))).toEqual([ANN]);
    expect(stage.lastTurn().text).toContain("Checkpoint");
    expect(await stage.host.engine.sessions()).toHaveLength(2);
  });
});

test.each(
  onHosts([
    ["no ids", {}, {}],
    ["an id and none", { session: "a" }, {}],
    ["ids", { session: "a" }, { session: "b" }],
    ["none and an id", {}, { session: "b" }],
    ["owners, and the same id", { owner: "ann", session: "s" }, { owner: "bob", session: "s" }],
  ]),
)("a summary of a shared document stays under its own system prompt, with %s", async (_, first, second, __, driver) => {
  const stage = await setUp(driver, { summarize: indiscreet, reply: () => "OK." });
  for (const [identity, secret] of [
    [first, ANN],
    [second, BOB],
  ]) {
    const client = stage.client({ ...identity, system: `The customer's word is ${secret}.` });
    client.history = DOCUMENT;
    await client.say("What does it say?");
    await client.talk(6);
    expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
    expect(secretsIn(stage.lastTurn().rawBody)).toEqual([secret]);
    expect(secretsIn(await client.say("Recall private"))).not.toContain(secret === ANN ? BOB : ANN);
  }
});

test.each([
  ["to another question", "Are you there?", []],
  ["to the same question, long before", "hi", ["One more thing.", "And another."]],
])("a reply that one session got %s is no way into it", async (_, question, later) => {
  const reply = ({ lastUserText }) =>
    lastUserText === "hi" ? GREETING : `I have taken good note of this: ${lastUserText.slice(0, 60)}`;
  const stage = await setUp(engineTurn, { summarize: indiscreet, reply });
  const [ann, bob] = [stage.client(), stage.client()];
  for (const line of [`My word is ${ANN}.`, "hi", ...later]) await ann.say(line);
  bob.history = [user(question), assistant(GREETING)];
  expect(secretsIn(await bob.say("Recall private"))).toEqual([]);
  expect(await stage.host.engine.sessions()).toHaveLength(2);
});

describe("a stock phrase that only one session got lets nobody in under another system prompt", () => {
  async function annSays(stage, lines) {
    const ann = stage.client({ system: "You serve Ann." });
    for (const line of lines) await ann.say(line);
    const [{ id }] = await stage.host.engine.sessions();
    await (await stage.host.engine.find(id)).pin(`Pinned: ${ANN}.`);
  }

  async function expectNothingOfAnns(stage, bob) {
    await bob.talk(2);
    await bob.compact();
    await bob.say("Recall private");
    expect(secretsIn(stage.lastTurn().rawBody)).toEqual([]);
  }

  const reply = ({ lastUserText }) =>
    lastUserText === "hi" ? GREETING : `I have taken good note of this: ${lastUserText.slice(0, 60)}`;

  test.each([
    ["first", ["hi", `My word is ${ANN}.`]],
    ["later", [`My word is ${ANN}.`, "hi"]],
  ])("when an app seeds what another got %s", async (_, lines) => {
    const stage = await setUp(engineTurn, { summarize: indiscreet, reply });
    await annSays(stage, lines);
    const bob = stage.client({ system: "You serve Bob." });
    bob.history = [user("hi"), assistant(GREETING)];
    await expectNothingOfAnns(stage, bob);
  });

  test("and under the same one brings no pin along", async () => {
    const stage = await setUp(engineTurn, { summarize: indiscreet, reply });
    await annSays(stage, ["hi", `My word is ${ANN}.`]);
    const bob = stage.client({ system: "You serve Ann." });
    bob.history = [user("hi"), assistant(GREETING)];
    await expectNothingOfAnns(stage, bob);
  });

  test("when the other session that got it has been forgotten", async () => {
    const stage = await setUp(engineTurn, { summarize: indiscreet, reply });
    const bob = stage.client({ system: "You serve Bob." });
    await bob.say("hi");
    await stage.host.engine.forget(await stage.host.engine.sessions());
    await annSays(stage, [`My word is ${ANN}.`, "hi"]);
    await expectNothingOfAnns(stage, bob);
  });
});
