import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "./support/sandbox.ts";

const SETTINGS = '\uFEFF{\r\n\t// mine\r\n\t"theme": "dark",\r\n}\r\n';
const PLACES = [
  { client: "claude-code", home: ".claude", folder: "skills/throughline", variable: "CLAUDE_CONFIG_DIR" },
  { client: "pi", home: ".pi/agent", folder: "extensions/throughline", variable: "PI_CODING_AGENT_DIR" },
];

/** Everything in a folder, with each file's content. */
const contentsOf = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [path, entry.isFile() && readFileSync(path, "utf8")];
  });

/** A program that only tells its version. */
function addVersion(sandbox, command, text) {
  sandbox.write(`${command}.js`, `console.log(${JSON.stringify(text)})`);
  sandbox.script(command, join(sandbox.home, `${command}.js`));
}

const throughline = (sandbox, ...args) => sandbox.attempt(["throughline", ...args]);

test.each(PLACES)(
  "installing $client twice and uninstalling leaves its folder as it was",
  async ({ client, home, folder }) => {
    const sandbox = new Sandbox();
    sandbox.write(`${home}/settings.json`, SETTINGS);
    const before = contentsOf(join(sandbox.home, home));
    for (const _ of ["first", "again"]) expect(await sandbox.run("throughline", "install", client)).toContain(folder);
    expect(readFileSync(join(sandbox.home, home, "settings.json"), "utf8")).toBe(SETTINGS);
    expect((await throughline(sandbox, "doctor")).code).toBe(0);
    await sandbox.run("throughline", "uninstall", client);
    expect(contentsOf(join(sandbox.home, home))).toEqual(before);
    expect(await sandbox.run("throughline", "uninstall", client)).toContain("Nothing is installed");
  },
);

test.each(PLACES)("$client's files that aren't ours are left alone, wherever $variable puts them", async (place) => {
  const { client, folder, variable } = place;
  const sandbox = new Sandbox();
  const home = join(sandbox.home, "my 'agent'");
  sandbox.env[variable] = home;
  await sandbox.run("throughline", "install", client);
  sandbox.write(`my 'agent'/${folder}/notes.md`, "Mine.");
  await sandbox.run("throughline", "uninstall", client);
  const left = contentsOf(join(home, folder));
  expect(left).toEqual([[join(home, folder, "notes.md"), "Mine."]]);

  expect(await throughline(sandbox, "install", client)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("didn't write"),
  });
  expect(contentsOf(join(home, folder))).toEqual(left);
});

test("install refuses a client with no plugin, an unknown one and a bad config", async () => {
  const sandbox = new Sandbox();
  sandbox.write("project/bad.json5", "{ compaction: ");
  const refusal = async (...args) => (await throughline(sandbox, "install", ...args)).stderr;
  expect(await refusal("codex")).toContain("throughline run -- codex");
  expect(await refusal("emacs")).toContain("Name claude-code or pi");
  expect(await refusal("pi", "--config", "bad.json5")).toContain("bad.json5:1:");
  expect(readdirSync(sandbox.home)).not.toContain(".pi");
});

test("doctor reports on all five clients, and names the remedy for each fault", async () => {
  const sandbox = new Sandbox();
  addVersion(sandbox, "claude", "2.1.99 (Claude Code)");
  addVersion(sandbox, "pi", "1.12.0");
  addVersion(sandbox, "codex", "codex-cli 0.177.4");
  const states = async () =>
    JSON.parse((await throughline(sandbox, "doctor", "--json")).stdout).map(({ state }) => state);
  expect(await states()).toEqual(["not installed", "not installed", "ready", "not found", "not found"]);

  sandbox.write("project/mine.json5", "{}");
  expect(await sandbox.run("throughline", "install", "claude")).toContain("2.1.99 may be too old");
  await sandbox.run("throughline", "install", "pi", "--config", "mine.json5");
  expect((await states()).slice(0, 2)).toEqual(["needs attention", "active"]);

  sandbox.write(".claude/settings.json", {
    enabledPlugins: { "throughline@skills-dir": false },
    env: { DISABLE_AUTO_COMPACT: "1" },
  });
  sandbox.write(".pi/agent/extensions/throughline/index.js", "");
  await sandbox.run("rm", "mine.json5");
  const { code, stdout } = await throughline(sandbox, "doctor");
  expect(code).toBe(1);
  for (const remedy of [
    "claude plugin enable",
    "DISABLE_AUTO_COMPACT",
    "Run: throughline install pi",
    "mine.json5 can't be read",
  ]) {
    expect(stdout).toContain(remedy);
  }
});
