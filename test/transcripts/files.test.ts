import { execFileSync } from "node:child_process";
import { appendFileSync, truncateSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import { FORMATS } from "../../src/conversation/codec.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { builderFor } from "../support/conversations.ts";
import { jsonl, newPath, pi, piEntries, piLog, read, readAll, save } from "./fixtures.ts";

const MIB = 1024 * 1024;
const messages = [...pi.user("Привет 🙂"), ...pi.assistant("a\u2028b"), ...pi.user('最后 "one" \u0001')];
const log = jsonl(piLog(piEntries(messages)));
const chat = [
  { role: "user", content: "Hi" },
  { role: "assistant", content: "Hello" },
];

describe("JSON", () => {
  it.each(FORMATS)("of %s messages reads the same as a list, a wrapper or lines", async (format) => {
    const build = builderFor(format);
    const list = [...build.user("go"), ...build.calls([{ id: "a", name: "f", input: {} }])];
    for (const content of [
      JSON.stringify(list),
      JSON.stringify({ info: {}, messages: list }),
      JSON.stringify({ messages: list }, null, 2),
      list,
    ]) {
      const { transcript, raws } = await read(content);
      expect([transcript.source, transcript.format, raws]).toEqual(["json", format, list]);
    }
  });

  it("gives what else a request body holds", async () => {
    const tools = [{ name: "f" }];
    expect(
      (await read(JSON.stringify({ model: "m", system: "S", tools, max_tokens: 9, messages: chat }))).transcript,
    ).toMatchObject({
      format: "anthropic",
      model: "m",
      request: { system: "S", tools, maxOutputTokens: 9 },
    });
    const { transcript, texts } = await read(
      JSON.stringify({ instructions: "S", input: "Hi", previous_response_id: "r" }),
    );
    expect([transcript.format, transcript.request, texts]).toEqual(["openai-responses", { system: "S" }, ["Hi"]]);
    expect(transcript.warnings).toEqual([expect.stringContaining("the provider holds the earlier turns")]);
  });

  it("warns of roles that would be left out, but not of a trajectory's exit", async () => {
    const list = [
      ...chat,
      { role: "Human", content: "a" },
      { role: "ai", content: "b" },
      { role: "exit", content: "" },
    ];
    for (const content of [list, `[${list.map((message) => JSON.stringify(message)).join(",\n")}]`]) {
      const { readings, warnings } = await read(content);
      expect(readings.map(({ role }) => role)).toEqual(["user", "assistant", "foreign", "foreign", "foreign"]);
      expect(warnings).toEqual([expect.stringContaining("line 3: this message and 1 more have a role")]);
    }
  });

  it("may be an empty list", async () => {
    expect((await read("[]")).items).toEqual([]);
  });
});

describe("a file as people save it", () => {
  it.each([
    ["a byte order mark", (text) => `\ufeff${text}`],
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["blank lines", (text) => `\n \n${text.replaceAll("\n", "\n\t\r\n")}\n`],
    ["no final newline", (text) => text.trimEnd()],
  ])("reads the same with %s", async (_, change) => {
    for (const text of [log, `${JSON.stringify(messages, null, 2)}\n`, `${JSON.stringify({ messages })}\n`]) {
      expect(await read(change(text))).toMatchObject({ raws: messages, warnings: [] });
    }
  });

  it("skips a last line that is torn at any byte, with a warning", async () => {
    const bytes = Buffer.from(log.replace(/}\n$/, ',"n":[-1.5e3,true,null]}'));
    const path = save(bytes);
    for (let size = bytes.length - 1; size > bytes.lastIndexOf("\n") + 1; size--) {
      truncateSync(path, size);
      expect(await readAll(path)).toMatchObject({
        raws: messages.slice(0, 2),
        warnings: [`${path}, line 4: the last line is cut short, and was skipped.`],
      });
    }
    expect((await read(`${log}{"type":"mes\0\0\0`)).warnings).toHaveLength(1);
  });

  const lines = log.split("\n");
  const pretty = JSON.stringify(
    { note: "messages", other: [1, 2], messages: [{ role: "user", content: 'a,"]' }, { content: "x" }] },
    null,
    1,
  );

  it.each([
    ["a torn line that is not the last", lines.with(1, lines[1].slice(0, 30)).join("\n"), 2, "not a JSON object"],
    ["a last line that is damaged, not torn", `${log}{"a":1}{"b":2}`, 5, "not a JSON object"],
    ["text after the log", `${log}secret-key\n`, 5, "not a JSON object"],
    ["a damaged first line", `{secret-key}\n${log}`, 1, "not a JSON object"],
    [
      "a message of the wrong shape",
      jsonl(piLog(piEntries([...pi.user("a"), { role: "user", content: 1 }]))),
      3,
      "not a message of the pi format",
    ],
    ["a list item of the wrong shape", pretty, 12, 'no "role"'],
    ["a stray word in JSON", '[\n{"role": "user"},\n{"role": secret-key}\n]', 3, "not valid JSON"],
    ["a missing comma", '[\n{"role": "user"}\n{"role": "user"}\n]', 3, "not valid JSON"],
    ["JSON that ends early", '{\n"messages": [\n', 2, "ends too soon"],
    ["UTF-16", Buffer.from(`\ufeff${log}`, "utf16le"), 1, "UTF-16"],
    ["UTF-16 with no mark", Buffer.from(log, "utf16le").swap16(), 1, "UTF-16"],
    ["Latin-1 in a log", Buffer.from(jsonl(piLog(piEntries(pi.user("café")))), "latin1"), 2, "not UTF-8"],
    ["Latin-1 in JSON", Buffer.from('[\n{"role":"user","content":"café"}]', "latin1"), 2, "not UTF-8"],
    ["prose", "User: hello\n", 1, "known format"],
    ["other JSON", '{\n"name": "x"\n}', 1, "known format"],
    ["other lines of JSON", '{"level":30}\n{"level":40}\n', 1, "known format"],
    ["a list of other roles", '[{"role":"admin"}]', 1, "known format"],
    ["messages made of parts", '[{"role":"user","parts":[{"type":"text","text":"Hi"}]}]', 1, '"parts"'],
    ["a log saved as a list", JSON.stringify(piLog(piEntries(messages))), 1, "one record a line"],
    ["a conversation on each line", jsonl([{ messages: chat }, { messages: chat }]), 1, "on each line"],
    ["endless nesting", `[{"role":"user","x":${"[".repeat(9000)}${"]".repeat(9000)}}]`, 1, "500 levels"],
    ["an empty file", "\ufeff\n", undefined, "nothing in it"],
  ])("names the file and line for %s", async (_, content, line, cause) => {
    const file = save(content);
    const error = await readAll(file).catch((error) => error);
    expect(error).toMatchObject({ name: "ThroughlineError", message: expect.stringContaining(cause) });
    expect(error.details).toEqual({ file, line });
    expect(error.message).not.toContain("secret");
  });

  it("names a missing file and a folder", async () => {
    await expect(openTranscript(newPath())).rejects.toMatchObject({ code: "not_found" });
    await expect(openTranscript(dirname(newPath()))).rejects.toThrow("this is a folder");
  });

  it("refuses a file past the limit without reading it", async () => {
    const path = save(log);
    truncateSync(path, 4096 * MIB + 1);
    await expect(openTranscript(path)).rejects.toMatchObject({ code: "too_large" });
  });
});

describe("a log too large to hold", () => {
  const many = [0.3, 2.5, 0, 1, 13].flatMap((size) => pi.user(`é${"x".repeat(size * MIB)}é`));
  const large = jsonl(piLog(piEntries(many)));
  const isWhole = ({ raws }) => JSON.stringify(raws) === JSON.stringify(many);

  it("is read as it was when opened, and not after it has been rewritten", async () => {
    const path = save(large);
    expect(isWhole(await readAll(path))).toBe(true);
    const { items } = await openTranscript(path);
    const count = async () => {
      let total = 0;
      for await (const _ of items) total++;
      return total;
    };
    appendFileSync(path, "more");
    expect(await count()).toBe(5);
    writeFileSync(path, log);
    await expect(count()).rejects.toThrow("rewritten while it was being read");
  });

  it("is read from a pipe", async () => {
    const path = newPath();
    execFileSync("mkfifo", [path]);
    const [result] = await Promise.all([readAll(path), writeFile(path, large)]);
    expect(isWhole(result)).toBe(true);
  });
});

it("reads standard input", () => {
  const module = JSON.stringify(new URL("../../dist/transcripts/open.js", import.meta.url));
  const script = `for await (const item of (await (await import(${module})).openTranscript("-")).items) console.log(JSON.stringify(item.raw));`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { input: log, encoding: "utf8" })).toBe(
    jsonl(messages),
  );
});
