import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { appendNotes, eraseNotes } from "../../src/workspace/files.ts";
import { keyOf, open, START, said } from "../store/support.ts";
import { newUser, ROOT } from "./run.ts";

const filesWith = (folder, text) =>
  spawnSync("grep", ["-rla", text, folder], { encoding: "utf8" }).stdout.split("\n").filter(Boolean);

/**
 * Version 0.1.0 wrote this store for clients that add retrieved text to the newest message (quokka; wombat and numbat
 * after one seeded opening), edit a message after the same greeting (dingo, bilby) or send their last few (galah).
 */
describe("a conversation that 0.1.0 split over sessions", () => {
  const fixture = join(ROOT, "test/fixtures/split-1");
  const conversations = JSON.parse(readFileSync(join(fixture, "conversations.json"), "utf8"));

  function withOldStore() {
    const user = newUser();
    mkdirSync(dirname(user.store), { recursive: true });
    cpSync(join(fixture, "store.sqlite"), user.store);
    return user;
  }

  it.each([0, -1])("is erased whole and alone, by its id at %i", async (at) => {
    const user = withOldStore();
    const engine = await user.engine({ config: { workspace: user.home } });
    for (const [name, ids] of Object.entries(conversations)) {
      expect(filesWith(user.home, name)).not.toEqual([]);
      const { sessions } = await engine.forget([keyOf(ids.at(at), "anonymous")]);
      expect(sessions.map(({ id }) => id).sort(), name).toEqual(ids.toSorted());
      expect(filesWith(user.home, name).length > 0, name).toBe(name === "bilby");
    }
    expect(await engine.sessions()).toMatchObject([{ id: "kept-branch", messages: 6 }]);
  });

  it("names the branch that still holds a part of it", async () => {
    const { stdout } = await withOldStore().run("forget", "--session", conversations.bilby.at(-1));
    expect(stdout).toMatch(/4 messages erased in 2 sessions.*Still stored: 5 messages.*\n {2}kept-branch\n/s);
  });

  it("stays when its branch is forgotten, which says so", async () => {
    const user = withOldStore();
    const engine = await user.engine({ config: { workspace: user.home } });
    const branch = keyOf("kept-branch", "anonymous");
    const { sessions, heldBy } = await engine.forget([branch]);
    expect(sessions).toEqual([branch]);
    expect(heldBy).toContainEqual(keyOf(conversations.bilby.at(-1), "anonymous"));
  });
});

describe("a person", () => {
  const KEY = `key-${"0a".repeat(16)}`;
  const NAME = "../ann/é";
  const ANN = [NAME, `${KEY}/${NAME}`, `anonymous/${NAME}`];
  const OTHERS = ["", KEY, `${KEY}/bob/${NAME}`, `team/${NAME}`];

  async function withPeople() {
    const user = newUser();
    const store = await open(user.store);
    const workspace = user.path("elsewhere");
    for (const [index, owner] of [...ANN, ...OTHERS].entries()) {
      const text = `${ANN.includes(owner) ? "quokka" : "wombat"}\n${index}`;
      const key = keyOf(`s${index}`, owner);
      await store.create(key, START, { ...said([text]), notes: [{ text, createdAt: 1 }], workspace });
      await appendNotes(workspace, key, [text], 1);
    }
    return { user, store, workspace };
  }

  it("is found under any credential", async () => {
    const { user } = await withPeople();
    const [listed, shown] = await Promise.all([
      user.json("sessions", "--owner", NAME),
      user.run("show", "1", "--session", "s1", "--owner", NAME),
    ]);
    expect(listed.map(({ owner }) => owner).sort()).toEqual(ANN.toSorted());
    expect(listed.find(({ id }) => id === "s2")).toMatchObject({ opening: "quokka 2", compactions: 0 });
    expect(shown.stdout).toContain("quokka\n1");
  });

  it("is erased alone, with notes in files of their own that no config names", async () => {
    const { user, store, workspace } = await withPeople();
    expect(filesWith(join(workspace, "memory"), "throughline")).toHaveLength(7);
    const refusals = await Promise.all(["", "nobody"].map((name) => user.run("forget", "--owner", name)));
    expect(refusals.map(({ code }) => code)).toEqual([1, 1]);
    expect((await user.run("forget", "--owner", NAME)).stdout).toContain("3 messages erased in 3 sessions");
    expect((await store.sessions()).map(({ owner }) => owner).sort()).toEqual(OTHERS.toSorted());
    expect(filesWith(user.home, "quokka\\|anonymous")).toEqual([]);
    expect(readdirSync(join(workspace, "memory/owners"))).toHaveLength(3);
  });
});

describe("a note", () => {
  it("that 0.1.0 wrote to the shared file goes, though the config now names another workspace", async () => {
    const user = newUser();
    const notes = [{ text: "quokka", createdAt: 1 }];
    await (await open(user.store)).create(keyOf("s", "ann"), START, { notes });
    const file = user.path("data/throughline/workspace/memory/2026-01-01.md");
    const line = (text, owner) => `- ${text} <!-- throughline session=s owner=${owner} -->\n`;
    const kept = line("quokka", "bob") + line("from another store", "ann");
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, line("quokka", "ann") + kept);
    await user.json("forget", "--session", "s", "--config", user.save("config.json", { workspace: user.home }));
    expect(readFileSync(file, "utf8")).toBe(kept);
  });

  it("can be erased by its text, on a full disk too", async ({ skip }) => {
    const { home } = newUser();
    const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=64k", "tmpfs", home]).status === 0;
    skip(!mounted, "this user can't mount a tmpfs");
    onTestFinished(() => void spawnSync("umount", ["--lazy", home]));
    await appendNotes(home, keyOf("s"), ["quokka é\nline", "wombat"], 1);
    expect(() => writeFileSync(join(home, "filler"), Buffer.alloc(1e5))).toThrow(/ENOSPC/);
    await eraseNotes(home, [keyOf("s")], ["quokka é\nline"]);
    expect([filesWith(home, "quokka").length, filesWith(home, "wombat").length]).toEqual([0, 1]);
  });

  it("keeps the history that it was written from through an archive", async () => {
    const user = newUser();
    const store = await open(user.store);
    const { messages } = said(["one"]);
    const notes = [{ text: "note", createdAt: 1, tip: { seq: 1, hash: messages[0].hash } }];
    await store.create(keyOf("s"), START, { messages, notes });
    await user.run("export", "--session", "s", "-o", "s.jsonl");
    await (await user.engine()).import(user.path("s.jsonl"), { session: "copy" });
    expect(await store.notes(keyOf("copy"))).toEqual(notes);
  });
});
