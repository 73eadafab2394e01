import { expect, test } from "vitest";
import { SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import type { Driver } from "./driver.ts";
import { setUp } from "./set-up.ts";
import { prose } from "./stage.ts";

const RULE = "Never delete mail without asking me first.";
const DETAIL = "locker 417";
const OVERFLOW = { error: { message: "context length exceeded" } };

/** What every host does alike. */
export function hostContract(driver: Driver) {
  /** A chat that began with a rule, and with a reply whose detail no checkpoint keeps. */
  async function begun() {
    const stage = await setUp(driver);
    const client = stage.client({ session: "s" });
    const { reply } = stage;
    stage.reply = () => `${prose(100, 150)} The bag is in ${DETAIL}. ${prose(101, 150)}`;
    await client.say(RULE);
    stage.reply = reply;
    await client.talk(3);
    return { stage, client };
  }

  test("sends a short chat as it is, and compacts at the threshold before anything is refused", async () => {
    const { stage, client } = await begun();
    expect(stage.lastTurn().messages.map(({ text }) => text)).toEqual(
      client.history.slice(0, -1).map(({ content }) => content),
    );
    expect(stage.sideCalls()).toEqual([]);
    await client.talk(14);
    expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
    expect(stage.lastTurn().text).toContain(RULE);
    expect(stage.lastTurn().lastUserText).toContain(client.history.at(-2).content);
    expect(stage.turns()).toHaveLength(18);
    expect(stage.refused()).toEqual([]);
  });

  test("answers after an overflow, with a smaller request that still has the question", async () => {
    const { stage, client } = await begun();
    await client.talk(2);
    const replies = [OVERFLOW, "At five."];
    stage.reply = () => replies.shift();
    expect(await client.say("When is tea?")).toBe("At five.");
    const [refused, repeated] = stage.turns().slice(-2);
    expect(repeated.tokens).toBeLessThan(refused.tokens);
    expect(repeated.text).toContain(RULE);
    expect(repeated.text.match(/When is tea\?/g)).toHaveLength(1);
    expect(stage.refused()).toEqual([]);
  });

  test("compacts on request, recalls what that took out of view, and undoes it", async () => {
    const { stage, client } = await begun();
    await client.compact();
    await client.say("Go on.");
    expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
    expect(stage.lastTurn().text).toContain(RULE);
    expect(stage.lastTurn().text).not.toContain(DETAIL);
    expect(await client.say("Recall locker")).toContain(DETAIL);

    await client.undo();
    await client.say("And now?");
    expect(stage.lastTurn().text).not.toContain(SUMMARY_MARKER);
    expect(stage.lastTurn().text).toContain(client.history[1].content);
    expect(stage.lastTurn().text).toContain("Go on.");
    expect(stage.refused()).toEqual([]);
  });

  test("with a failing summariser, a manual compaction changes nothing and no turn fails", async () => {
    const { stage, client } = await begun();
    stage.summarize = () => ({ error: { status: 403, message: "This key may not write summaries." } });
    await expect(client.compact()).rejects.toThrow();
    await client.say("Go on.");
    expect(stage.lastTurn().text).toContain(DETAIL);
    await client.talk(14);
    expect(stage.lastTurn().text).toContain(RULE);
    expect(stage.lastTurn().text).not.toContain(DETAIL);
    expect(stage.refused()).toEqual([]);
  });

  test("goes on from its checkpoint after a restart, with no new summary, and still recalls", async () => {
    const { stage, client } = await begun();
    await client.compact();
    await client.say("Go on.");
    const before = stage.lastTurn().messages.map(({ text }) => text);
    stage.summarize = summarizers.failing;
    const spent = stage.sideCalls().length;
    await stage.restart();
    await client.say("Still there?");
    const after = stage.lastTurn().messages.map(({ text }) => text);
    expect(after).toEqual([...before, client.history.at(-3).content, "Still there?"]);
    expect(stage.sideCalls()).toHaveLength(spent);
    expect(await client.say("Recall locker")).toContain(DETAIL);
  });
}
