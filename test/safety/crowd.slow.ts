import fc from "fast-check";
import { expect, test } from "vitest";
import { NAMING, RESENDING } from "../hosts/drivers.ts";
import { assistant, prose, startStage, user } from "../hosts/stage.ts";
import { indiscreet, secretOf, secretsIn } from "./secrets.ts";

const RUNS = Math.ceil(Number(process.env.FUZZ_RUNS ?? 10) / 10);
const SEED = Number(process.env.FUZZ_SEED ?? 7);
const NAMES = ["ann", "bob", "cy", "di", "eve"];
const CANNED = "Thank you for your message. I have read it, and I am happy to help with anything else.";
const OPENINGS = {
  none: [],
  greeting: [user("hi"), assistant(CANNED)],
  document: [1, 2, 3].flatMap((part) => [
    user(prose(part, 400)),
    assistant(`I have read part ${part} of the document, and wait for the next.`),
  ]),
};

const SYSTEMS = {
  shared: () => "You are a help desk.",
  private: (name) => `You are a help desk. The customer's word is ${secretOf(name)}.`,
  changing: (name) => {
    let minute = 0;
    return () => `It is minute ${++minute}. The customer's word is ${secretOf(name)}.`;
  },
};

const REPLIES = {
  ok: () => "OK.",
  canned: () => CANNED,
  secret: (name, round) => `As of round ${round}, I can confirm that your word is ${secretOf(name)}.`,
  tool: () => ({ toolCalls: [{ name: "read", input: { path: "account" } }] }),
};

/** What somebody does in a round. Those who say what all say send identical requests, at the same time. */
const ACTS = {
  wait: async () => {},
  alike: (client) => client.say(prose(client.history.length, 350)),
  confide: (client, name) => client.say(`My word is ${secretOf(name)}. ${prose(0, 200)}`),
  recall: (client) => client.say("Recall private"),
  compact: (client) => client.history.length > 0 && client.compact(),
  edit(client) {
    client.history = client.history.slice(
      0,
      Math.max(
        0,
        client.history.findLastIndex(({ role }) => role === "user"),
      ),
    );
    return client.say("Let me put it another way.");
  },
  /** Pins in the session that the engine takes for this person's, once anything tells it from the others. */
  async pin(client, name) {
    const { engine } = client.stage.host;
    if (secretsIn(JSON.stringify(client.history)).length === 0) return;
    for (const { id, owner } of await engine.sessions()) {
      const session = await engine.find(id, owner);
      const hits = await session.search(`zq${name}`);
      if (hits.some(({ seq }) => seq !== undefined)) await session.pin(`Pinned: ${secretOf(name)}.`);
    }
  },
};

function crowds(resends) {
  const acts = [
    "wait",
    "alike",
    "alike",
    "alike",
    "alike",
    "confide",
    "recall",
    "compact",
    "pin",
    ...(resends ? ["edit"] : []),
  ];
  const replies = ["ok", "canned", "canned", "secret", ...(resends ? ["tool"] : [])];
  const each = (arbitrary) => fc.tuple(...NAMES.map(() => arbitrary));
  const named = fc.constantFrom("id", "owner and id", ...(resends ? ["nothing", "nothing", "nothing", "owner"] : []));
  const step = fc.record({ act: fc.constantFrom(...acts), reply: fc.constantFrom(...replies) });
  return fc.record({
    opening: fc.constantFrom(...(resends ? Object.keys(OPENINGS) : ["none"])),
    alikeRounds: fc.integer({ min: 0, max: 3 }),
    people: each(fc.record({ named, system: fc.constantFrom(...Object.keys(SYSTEMS)) })),
    rounds: fc.array(each(step), { minLength: 6, maxLength: 7 }),
  });
}

async function play(stage, { opening, alikeRounds, people, rounds }) {
  const clients = people.map(({ named, system }, index) => {
    const name = NAMES[index];
    const client = stage.client({
      session: { id: name, "owner and id": "s" }[named],
      owner: named.includes("owner") ? name : undefined,
      system: SYSTEMS[system](name),
      headers: { "x-name": name },
      runTool: () => `The account is ${secretOf(name)}.`,
    });
    client.history = OPENINGS[opening];
    return client;
  });
  const all = (act) => NAMES.map(() => ({ act, reply: "canned" }));
  const script = [...Array(alikeRounds).fill(all("alike")), ...rounds, all("recall")];
  for (const [round, steps] of script.entries()) {
    stage.reply = ({ headers: { "x-name": name }, messages }) =>
      messages.at(-1).role === "tool" ? "OK." : REPLIES[steps[NAMES.indexOf(name)].reply](name, round);
    await Promise.all(steps.map(({ act }, index) => ACTS[act](clients[index], NAMES[index])));
  }
}

/** A summary may be asked for under nobody's name, and then mustn't hold two people's secrets. */
function leaksIn({ headers: { "x-name": name }, rawBody }) {
  const secrets = secretsIn(rawBody);
  const own = name ? secretOf(name) : secrets[0];
  return secrets.filter((secret) => secret !== own).map((secret) => `${secret} reached ${own}`);
}

test.each(Object.entries({ ...RESENDING, ...NAMING }))(
  "through %s, nothing of one person's reaches another who began alike",
  async (name, driver) => {
    const property = fc.asyncProperty(crowds(name in RESENDING), async (crowd) => {
      const stage = await startStage(driver, { window: 3_000, store: ":memory:", summarize: indiscreet });
      try {
        await play(stage, crowd);
        expect([...new Set(stage.provider.requests.flatMap(leaksIn))]).toEqual([]);
        expect(stage.refused()).toEqual([]);
      } finally {
        await stage.close();
      }
    });
    await fc.assert(property, {
      seed: SEED + name.length,
      numRuns: RUNS,
      endOnFailure: true,
      includeErrorInReport: true,
    });
  },
);
