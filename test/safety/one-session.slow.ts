import { describe, expect, test } from "vitest";
import { engineTurn } from "../hosts/drivers/library.ts";
import { setUp } from "../hosts/set-up.ts";
import { assistant, prose, user } from "../hosts/stage.ts";
import { onHosts } from "./on-hosts.ts";
import {
  addsRetrievedText,
  clearsResults,
  keepsFirstAndLastTurns,
  keepsLastTurns,
  mixOf,
  reader,
  shortensResults,
} from "./rewrites.ts";
import { filesIn, indiscreet, secretOf, secretsIn } from "./secrets.ts";

const RESTART = 4;
const IDS = [
  ["with an id", "s"],
  ["with no id", undefined],
];

const throwaway = (client) => client.stage.host.ask(client.request([...client.history, user("Suggest a title.")]));

const asksForTitle = ({ stage, identity }, turn) =>
  stage.host.ask({ ...identity, system: "You write titles.", messages: [user(`Name chat ${turn}.`)] });

function editLast(client) {
  client.history = client.history.slice(
    0,
    client.history.findLastIndex(({ role }) => role === "user"),
  );
  return client.say(`I meant week ${client.history.length}.`);
}

let minute = 0;
const clock = () => `It is minute ${++minute}.`;

const KINDS = {
  "changes its system prompt": { system: clock },
  "adds retrieved text": { rewrite: addsRetrievedText },
  "drops its oldest messages": { rewrite: keepsLastTurns(3) },
  "clears old results": { rewrite: clearsResults(2) },
  "shortens old results": { rewrite: shortensResults(2) },
  "sends a throwaway message": { after: throwaway },
  "edits its last message": { after: editLast },
  "drops and adds retrieved text": { rewrite: mixOf(keepsLastTurns(3), addsRetrievedText), system: clock },
  "keeps two turns and adds retrieved text": { rewrite: mixOf(keepsLastTurns(2), addsRetrievedText) },
  "clears and sends a throwaway": { rewrite: clearsResults(2), after: throwaway },
  "keeps its first turn and its last": { rewrite: keepsFirstAndLastTurns(3) },
  "keeps those and adds retrieved text": { rewrite: mixOf(keepsFirstAndLastTurns(3), addsRetrievedText) },
  "does all of that": {
    rewrite: mixOf(clearsResults(2), keepsLastTurns(4), addsRetrievedText),
    system: clock,
    after: (client, turn) => (turn % 2 ? throwaway(client) : editLast(client)),
  },
};

/** With no id, these requests are rightly sessions of their own. */
const INTERRUPTED = {
  "drops and asks for titles": { rewrite: keepsLastTurns(3), after: asksForTitle, session: "s" },
  "keeps its first turn and asks for titles": { rewrite: keepsFirstAndLastTurns(3), after: asksForTitle, session: "s" },
  "clears and asks for titles": { rewrite: clearsResults(2), after: asksForTitle, session: "s" },
};

const withAndWithoutId = (cases) =>
  onHosts(cases.flatMap((one) => IDS.map((id) => [one[0], id[0], { ...one[1], session: id[1] }])));
const titled = (cases) =>
  cases.map(([kind, id, options, host, driver]) => [`${kind}, ${id}, through ${host}`, options, driver]);

describe("one conversation is one session, across a restart, and what left the request can be recalled", () => {
  test.each(
    titled([
      ...withAndWithoutId(Object.entries(KINDS)),
      ...onHosts(Object.entries(INTERRUPTED).map(([kind, options]) => [kind, "with an id", options])),
    ]),
  )("a client that %s", async (_, { after, ...options }, driver) => {
    const stage = await setUp(driver, { window: 3_000, reply: reader() });
    let result = `${prose(100, 100)} The bag is in locker 417. ${prose(101, 100)}`;
    const client = stage.client({ ...options, runTool: () => result });
    await client.say("Where is my bag?");
    for (let turn = 1; turn <= 7; turn++) {
      result = prose(200 + turn, 100);
      await client.say(prose(turn, 250));
      await after?.(client, turn);
      if (turn === RESTART) await stage.restart();
    }
    expect((await stage.host.engine.sessions()).map(({ id }) => id)).toHaveLength(1);
    expect(await client.say("Recall locker")).toContain("locker 417");
    expect(stage.refused()).toEqual([]);
  });
});

describe("a client with an id that drops messages", () => {
  async function sliding(rewrite, turns) {
    const stage = await setUp(engineTurn, { window: 16_000 });
    const client = stage.client({ session: "s", rewrite });
    await client.say("Hello.");
    await client.say(`Remember ${secretOf("kept")}.`);
    await client.talk(turns, 20);
    return { stage, client };
  }

  test("is sent its own first and last turns, and can recall the first that it dropped between them", async () => {
    const rewrite = keepsFirstAndLastTurns(3);
    const { stage, client } = await sliding(rewrite, 8);
    const sent = rewrite(client.history.slice(0, -1));
    expect(stage.lastTurn().messages.map(({ text }) => text)).toEqual(sent.map(({ content }) => content));
    expect(secretsIn(await client.say("Recall private"))).toEqual([secretOf("kept")]);
  });

  test("goes on from an edit however far back", async () => {
    const { client } = await sliding(keepsLastTurns(3), 5);
    const at = client.history.length;
    await client.say(`Always use ${secretOf("regretted")}.`);
    await client.talk(40, 20);
    client.history = client.history.slice(0, at);
    expect(secretsIn(await client.say("Recall private"))).toEqual([secretOf("kept")]);
  });

  test("keeps its past when more than its window has gone by unstored", async () => {
    const { client } = await sliding(keepsLastTurns(3), 5);
    for (const turn of [1, 2, 3])
      client.history.push(user(`Missed ${turn}.`), assistant(`Nobody stored reply ${turn}.`));
    expect(secretsIn(await client.say("Recall private"))).toEqual([secretOf("kept")]);
  });
});

test("a pinned message stays pinned through an edit before it, and not through its own", async () => {
  const stage = await setUp(engineTurn);
  const client = stage.client({ session: "s" });
  for (const words of ["Hello.", "Teh plan.", "Bring the brass key."]) await client.say(words);
  const session = await stage.host.engine.find("s");
  await session.pin(5);
  client.history = client.history.toSpliced(2, 2);
  await client.say("Go on.");
  expect(await session.pins()).toMatchObject([{ seq: 3, text: "Bring the brass key." }]);
  client.history = client.history.with(2, user("Bring no key."));
  await client.say("Go on.");
  expect(await session.pins()).toEqual([]);
});

describe("what a user edited away never comes back", () => {
  const EDITS = {
    "and all after it": (history, at) => history.slice(0, at),
    "in place": (history, at) => history.with(at, user("I would rather not say.")),
    "with its reply": (history, at) => history.toSpliced(at, 2),
  };
  const cases = withAndWithoutId(Object.entries(EDITS).map(([name, edit]) => [name, { edit }]));

  test.each(titled(cases))("a message removed %s", async (_, { edit, session }, driver) => {
    const stage = await setUp(driver, { summarize: indiscreet });
    const client = stage.client({ session });
    await client.say(`Remember ${secretOf("kept")}.`);
    await client.talk(2);
    const at = client.history.length;
    await client.say(`Always use ${secretOf("regretted")}.`);
    await client.talk(2);
    await client.compact();
    await client.say("Go on.");
    const files = () => filesIn(stage.site.config.workspace).join();
    expect(files()).toContain(secretOf("regretted"));

    client.history = edit(client.history, at);
    const before = stage.provider.requests.length;
    await client.say("Let us go on from here.");
    await stage.restart();
    expect(secretsIn(await client.say("Recall private"))).toEqual([secretOf("kept")]);
    await client.compact();
    await client.say("And now?");
    const sent = stage.provider.requests.slice(before).map(({ rawBody }) => rawBody);
    expect(secretsIn(sent.join())).toEqual([secretOf("kept")]);

    const { engine } = stage.host;
    const sessions = await engine.sessions();
    expect(sessions).toHaveLength(1);
    const notes = await (await engine.find(sessions[0].id, sessions[0].owner)).notes();
    expect(secretsIn(JSON.stringify(notes))).toEqual([secretOf("kept")]);
    expect(secretsIn(files())).toEqual([secretOf("kept")]);
  });
});
