import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { tokenCount } from "../../src/hosts/cli/command.ts";
import { serve } from "../models/setup.ts";
import { SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { problemsIn } from "../support/provider/validate.ts";
import { chat, DEMO, newUser, ROOT, RULE } from "./run.ts";

describe("throughline compact", () => {
  it("prints the checkpoint, tells the sizes, writes only the output file and opens no store", async () => {
    const user = newUser();
    const { code, stdout, stderr } = await user.run("compact", DEMO, "--window", "32k", "-o", "out.json");
    expect(code).toBe(0);
    expect(stdout).toContain(RULE);
    expect(stderr).toMatch(/^Compacted 46 messages: [\d,]+ → [\d,]+ tokens, in a window of 32,000\.\nWrote out.json/);
    expect(JSON.parse(readFileSync(user.path("out.json"), "utf8"))[1].content).toBe(stdout.trimEnd());
    expect(readdirSync(user.home)).toEqual(["out.json"]);
  });

  it("reads standard input, and prints the new context with a recent tail as JSON", async () => {
    const input = readFileSync(DEMO, "utf8");
    const { stdout } = await newUser().start(["compact", "-", "--keep-recent", "1,000", "--json"], { input }).done;
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ format: "openai-chat", compacted: true, degraded: false });
    expect(result.tokensAfter).toBeLessThan(result.tokensBefore / 3);
    expect(result.messages[1].content).toBe(result.summary);
    expect(result.messages.slice(-6)).toEqual(JSON.parse(input).slice(-6));
    expect(problemsIn("openai-chat", result.messages)).toEqual([]);
  });

  it("says when there was nothing to compact, nothing shrank, or a message was clipped", async () => {
    const user = newUser();
    const huge = [...chat(2), { role: "user", content: "A long paste. ".repeat(9_000) }];
    const [nothing, short, clipped] = await Promise.all([
      user.run("compact", user.save("one.json", chat(1)), "--json"),
      user.run("compact", user.save("short.json", chat(3))),
      user.run("compact", user.save("huge.json", huge), "--window", "8k", "--keep-recent", "1k"),
    ]);
    expect(nothing).toMatchObject({ code: 0, stderr: expect.stringContaining("Nothing to compact") });
    expect(JSON.parse(nothing.stdout)).toMatchObject({ compacted: false, messages: chat(1) });
    expect(short.stderr).toContain("too short to shrink");
    expect(clipped.stderr).toContain("message 5 is too large for the window, and was clipped");
  });

  it("has a named model write the narrative, but not for an output that can't be written", async () => {
    const user = newUser();
    const server = await serve({ respond: summarizers.good });
    const args = ["compact", DEMO, "--config", user.config(server), "--model", "local/m"];
    const refused = await Promise.all([user.run(...args, "-o", "missing/out.json"), user.run(...args, "-o", DEMO)]);
    expect(refused).toMatchObject([
      { code: 1, stderr: expect.stringContaining("missing/out.json: can't be written") },
      { code: 1, stderr: expect.stringContaining("this is the input") },
    ]);
    expect(server.requests).toEqual([]);
    const { stdout, stderr } = await user.run(...args);
    expect(stdout).toContain(SUMMARY_MARKER);
    expect(stderr).toContain("Summarising 46 messages");
  });

  it("stops at Ctrl-C while the model works, and leaves no file", async () => {
    const user = newUser();
    const server = await serve({ respond: summarizers.hanging });
    const { child, done } = user.start([
      "compact",
      DEMO,
      "--config",
      user.config(server),
      "--model",
      "local/m",
      "-o",
      "x",
    ]);
    await vi.waitFor(() => expect(server.requests).not.toEqual([]), 30_000);
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: "SIGINT", stdout: "" });
    expect(readdirSync(user.home)).toEqual(["config.json"]);
  });

  it("prints all of a large result, and ends quietly when its reader leaves", async () => {
    const user = newUser();
    const messages = [{ role: "user", content: "word ".repeat(200_000) }];
    const args = ["compact", user.save("large.json", messages), "--window", "1M", "--keep-recent", "500k", "--json"];
    const left = user.start(args);
    left.child.stdout.once("data", () => left.child.stdout.destroy());
    expect(JSON.parse((await user.run(...args)).stdout).messages).toEqual(messages);
    expect(await left.done).toMatchObject({ code: 0, stderr: expect.not.stringContaining("EPIPE") });
  });

  it("answers a mistake with one short message and no stack trace", async () => {
    const user = newUser();
    const mistakes = {
      "absent.json: no such file": ["absent.json"],
      "bad.jsonl, line 2": [user.save("bad.jsonl", '{"role":"user","content":"a"}\noops\n{}')],
      "such as 32000 or 200k": [DEMO, "--window", "big"],
      "Name either a file": [],
      "are for a stored session": [DEMO, "--preview"],
    };
    for (const [message, args] of Object.entries(mistakes)) {
      const { code, stdout, stderr } = await user.run("compact", ...args);
      expect({ code, stdout, lines: stderr.trim().split("\n") }).toEqual({
        code: 1,
        stdout: "",
        lines: [expect.stringContaining(message)],
      });
    }
  });
});

it("takes a number of tokens as people write it, and refuses what is ambiguous", () => {
  const parse = tokenCount(512);
  for (const text of ["200000", "200,000", "200_000", "200k", "200K", "0.2M"]) expect(parse(text)).toBe(200_000);
  for (const text of ["", "200.000", "20,00", "1,5k", "-5", "1e5", "100", "k"]) expect(() => parse(text)).toThrow();
});

it("the demo finds all that it looks for", () => {
  const output = execFileSync(process.execPath, ["examples/demo.mjs"], { cwd: ROOT, encoding: "utf8" });
  expect(output).toContain(`kept  The rule from the first turn: ${RULE}`);
  expect(output).not.toContain("LOST");
});
