import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { codex } from "../../src/hosts/run/agents/codex.ts";
import { startProvider } from "../support/provider/provider.ts";
import { newUser } from "./run.ts";

/** A user whose only agent is a stand-in of that name, which runs `script`. */
async function withAgent(name, script) {
  const user = newUser();
  const provider = await startProvider();
  onTestFinished(() => provider.close());
  function put(path, content) {
    mkdirSync(dirname(user.path(path)), { recursive: true });
    writeFileSync(user.path(path), content, { mode: 0o755 });
  }
  put(`bin/${name}`, `#!${process.execPath}\n(async () => {${script}})();`);
  user.env.PATH = user.path("bin");
  return { user, provider, put };
}

const REPORT = "console.log(JSON.stringify({ args: process.argv.slice(2), env: process.env }));";
const STAY = "setInterval(() => {}, 1000);";

test("run passes on arguments, input and the exit code, and leaves nothing behind", async () => {
  const script = `${REPORT} process.stdin.pipe(process.stderr); process.exitCode = 7;`;
  const { user, provider } = await withAgent("claude", script);
  const args = ["run", "--upstream", provider.url, "--", "claude", "--window", "two words"];
  const { code, stdout, stderr } = await user.start(args, { input: "typed" }).done;
  expect({ code, stderr }).toEqual({ code: 7, stderr: "typed" });
  const seen = JSON.parse(stdout);
  expect(seen.args.slice(2)).toEqual(["--window", "two words"]);
  expect(existsSync(seen.args[0].split("=")[1])).toBe(false);
});

test("run lets the agent handle a signal, and ends by one that ended the agent", async () => {
  const script = `process.on("SIGINT", () => console.log("interrupted")); console.log("ready"); ${STAY}`;
  const { user, provider } = await withAgent("opencode", script);
  const { child, done } = user.start(["run", "--upstream", provider.url, "--", "opencode"]);
  await once(child.stdout, "data");
  child.kill("SIGINT");
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  expect(await done).toMatchObject({ code: "SIGTERM", stdout: "ready\ninterrupted\n" });
});

test("the proxy refuses whoever knows only the command line, and keeps its token from the provider", async () => {
  const { user, provider, put } = await withAgent("codex", `${REPORT} ${STAY}`);
  put(".codex/config.toml", `\ufeffopenai_base_url = "${provider.url}/team/v1"\r\n`);
  user.env.OPENAI_PROJECT = "proj_mine";
  const { child, done } = user.start(["run", "--", "codex"]);
  const { args, env } = JSON.parse(await once(child.stdout, "data"));
  const urlOf = (key) => JSON.parse(args.find((arg) => arg.startsWith(key)).slice(key.length + 1));
  const body = JSON.stringify({ model: "test-model", input: "Hello." });
  const ask = (headers) => fetch(`${urlOf("openai_base_url")}/responses`, { method: "POST", headers, body });

  expect(args.join(" ")).not.toContain(env.OPENAI_PROJECT);
  expect((await ask({ "openai-project": "proj_mine" })).status).toBe(401);
  expect((await fetch(urlOf("mcp_servers.throughline.url"))).status).toBe(401);
  expect((await ask({ "openai-project": env.OPENAI_PROJECT })).status).toBe(200);
  expect(provider.requests).toMatchObject([{ path: "/team/v1/responses", headers: { "openai-project": "proj_mine" } }]);
  expect(JSON.stringify([provider.requests, provider.otherRequests])).not.toContain(env.OPENAI_PROJECT);
  child.kill();
  await done;
});

test.each([
  [[], 1],
  [["--no-session-persistence"], 0],
])("run with %j leaves %i sessions in the default store and in a named one", async (options, count) => {
  const body = JSON.stringify({ model: "test-model", max_tokens: 50, messages: [{ role: "user", content: "Hello." }] });
  const request = JSON.stringify({ method: "POST", headers: { "anthropic-version": "2023-06-01" }, body });
  const script = `console.log((await fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", ${request})).status);`;
  const { user, provider } = await withAgent("claude", script);
  for (const store of [[], ["--store", join(user.home, "named.sqlite")]]) {
    const { stdout } = await user.run("run", ...store, "--upstream", provider.url, "--", "claude", ...options);
    expect(stdout).toContain("200");
    expect(JSON.parse((await user.run("sessions", ...store, "--json")).stdout)).toHaveLength(count);
  }
});

test("Codex's login decides between ChatGPT and the API when no base URL is set", () => {
  vi.stubEnv("CODEX_HOME", newUser().home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { redirect } = codex({ args: [], proxy: { token: "token", origin: "", privateUrl: "" } });
  expect(redirect({ "chatgpt-account-id": "1" }, "")).toBe("https://chatgpt.com/backend-api/codex");
  expect(redirect({}, "")).toBe("https://api.openai.com/v1");
});

test("run names the cause when it can't start an agent", async () => {
  const { user, provider, put } = await withAgent("gemini", REPORT);
  const failure = async (agent) => {
    const { code, stdout, stderr } = await user.run("run", "--", agent);
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    return stderr;
  };
  user.env.ANTHROPIC_BASE_URL = provider.url;
  expect(await failure("vim")).toContain("not an agent that run knows");
  expect(await failure("claude")).toContain('"claude" can\'t be started');

  put(".codex/config.toml", "model = ");
  expect(await failure("codex")).toContain("config.toml can't be read");

  put(".env", `GOOGLE_GEMINI_BASE_URL=${provider.url}\n`);
  user.env.GEMINI_CLI_HOME = user.path("elsewhere");
  expect(await failure("gemini")).toContain("belongs to the project");
});
