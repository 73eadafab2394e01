import { describe, expect, onTestFinished, test } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { engineTurn, sessionTurn } from "../hosts/drivers/library.ts";
import { RESENDING } from "../hosts/drivers.ts";
import { setUp } from "../hosts/set-up.ts";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { addsRetrievedText } from "./rewrites.ts";

const RULE = "Never delete mail without asking me first.";

/** What a second connection runs to begin each outage, and to end it. Only the lock is the real thing. */
const OUTAGES = {
  locked: () => [["begin immediate"], ["rollback"]],
  full: (tables) => {
    const writes = tables.flatMap((table) =>
      ["insert", "update"].map((write) => [`full_${write}_${table}`, `${write} on ${table}`]),
    );
    return [
      writes.map(
        ([name, write]) =>
          `create trigger ${name} before ${write} begin select raise(abort, 'database or disk is full'); end`,
      ),
      writes.map(([name]) => `drop trigger ${name}`),
    ];
  },
  away: (tables) => [
    tables.map((table) => `alter table ${table} rename to away_${table}`),
    tables.map((table) => `alter table away_${table} rename to ${table}`),
  ],
};

function outageOf(stage, kind) {
  const database = new (sqlite().DatabaseSync)(stage.site.store);
  onTestFinished(() => database.close());
  database.exec("pragma synchronous = off");
  const listed = "select name from pragma_table_list where type = 'table' and name not like 'sqlite%'";
  const [begin, end] = OUTAGES[kind](
    database
      .prepare(listed)
      .all()
      .map(({ name }) => name),
  );
  const run = (statements, settles) => () => {
    // Background work may be waiting for the lock.
    stage.settles = settles;
    database.exec(statements.join(";"));
  };
  return { begin: run(begin, false), end: run(end, true) };
}

/** The store holds the client's whole history, once and in one session. */
async function expectCaughtUp({ host: { engine } }, client) {
  const sessions = await engine.sessions();
  expect(sessions.map(({ messages }) => messages)).toEqual([client.history.length]);
}

/** Noticing a lock takes a second or two each time, so by default only these wait for it. */
const LOCKED = ["engine.turn with no id", "the proxy with an id"];

describe.each(Object.entries(RESENDING))("%s", (host, driver) => {
  describe.each(Object.keys(OUTAGES))("with the store %s", (kind) => {
    test.for([
      ["an id", "s"],
      ["no id", undefined],
    ])("a chat with %s goes on, and the store catches up", async ([id, session], { skip }) => {
      skip(kind === "locked" && !process.env.FUZZ_RUNS && !LOCKED.includes(`${host} with ${id}`), "set FUZZ_RUNS");
      const stage = await setUp(driver, { window: 3_000 });
      const outage = outageOf(stage, kind);
      const client = stage.client({ session });
      const { reply } = stage;
      const beginning = (answer) => (request) => {
        stage.reply = reply;
        outage.begin();
        return answer(request);
      };
      const recovered = async () => {
        outage.end();
        await client.say("Are you back?");
        await expectCaughtUp(stage, client);
      };

      outage.begin();
      expect(await client.say(RULE)).toContain("answer number 1,");
      await recovered();

      stage.reply = beginning(reply);
      expect(await client.say("This reply is paid for.")).toContain("answer number 3,");
      expect(stage.turns()).toHaveLength(3);
      await recovered();

      await client.talk(4);
      stage.reply = beginning(() => ({ error: { message: "context length exceeded" } }));
      expect(await client.say("This one overflows.")).toContain("answer number");
      const [refused, repeated] = stage.turns().slice(-2);
      expect(repeated.tokens).toBeLessThan(refused.tokens);
      await recovered();

      await client.compact();
      await client.say("Go on.");
      const known = stage.lastTurn().messages[0].text;
      expect(known).toContain(SUMMARY_MARKER);
      outage.begin();
      await client.say("This one needs the last known view.");
      expect(stage.lastTurn().messages[0].text).toBe(known);

      await client.talk(4, 700);
      expect(stage.lastTurn().text).toContain(RULE);
      expect(stage.lastTurn().lastUserText).toContain(client.history.at(-2).content);
      await recovered();
      expect(
        stage
          .turns()
          .map(({ outcome }) => outcome)
          .filter((outcome) => outcome !== "ok"),
      ).toEqual(["error"]);
      expect(stage.provider.invalid).toEqual([]);
    });
  });

  test("a long chat that this process has never seen gets a view that fits", async () => {
    const stage = await setUp(driver, { window: 3_000 });
    const client = stage.client();
    await client.say(RULE);
    await client.talk(6, 600);
    await stage.restart();
    const outage = outageOf(stage, "away");
    outage.begin();
    await client.say("Still there?");
    expect(stage.lastTurn().text).toContain(RULE);
    expect(stage.refused()).toEqual([]);
    outage.end();
    await client.say("Are you back?");
    await expectCaughtUp(stage, client);
  });
});

test("a named chat keeps its summary and pins through an outage, unless it edits what they came from", async () => {
  const stage = await setUp(engineTurn, { window: 3_000 });
  const client = stage.client({ session: "s" });
  await client.talk(4);
  await (await stage.host.engine.find("s")).pin(RULE);
  await client.compact();
  client.rewrite = addsRetrievedText;
  await client.talk(2, 20);
  outageOf(stage, "away").begin();
  await client.say("Still there?");
  expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
  expect(stage.lastTurn().text).toContain(RULE);
  client.history = client.history.with(2, { role: "user", content: "Something else." });
  await client.say("And now?");
  expect(stage.lastTurn().text).not.toContain(SUMMARY_MARKER);
});

test.each(["full", "away"])("session.turn, which holds the only copy, fails with the store %s", async (kind) => {
  const stage = await setUp(sessionTurn);
  const client = stage.client({ session: "s" });
  await client.say("hi");
  const outage = outageOf(stage, kind);
  outage.begin();
  await expect(client.say("Lost?")).rejects.toMatchObject({ code: "store_failed" });
  expect(stage.turns()).toHaveLength(1);
  outage.end();
  await client.say("Again.");
  await expectCaughtUp(stage, client);
});

test.each(Object.keys(OUTAGES))("engine.ready says that the store is %s, and that it is back", async (kind) => {
  const stage = await setUp(engineTurn);
  const { engine } = stage.host;
  const outage = outageOf(stage, kind);
  await engine.ready();
  outage.begin();
  await expect(engine.ready()).rejects.toMatchObject({ code: "store_failed" });
  outage.end();
  await engine.ready();
  expect(await engine.sessions()).toEqual([]);
});
