import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { FORMATS } from "../../src/conversation/codec.ts";
import { codecFor } from "../../src/formats/codecs.ts";
import { detectFormat } from "../../src/formats/detect.ts";
import { builderFor, conversationArbitrary, png } from "../support/conversations.ts";

function frozen(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** Adds a field that no codec knows to the message and to each of its blocks. */
function withUnknownFields(message) {
  const marked = (fields) => ({ ...fields, x_vendor: { kept: true } });
  if (message.parts) return marked({ ...message, parts: message.parts.map(marked) });
  return marked(Array.isArray(message.content) ? { ...message, content: message.content.map(marked) } : message);
}

const marks = (value) => JSON.stringify(value).split("x_vendor").length - 1;

describe.each(FORMATS)("the %s codec", (format) => {
  const codec = codecFor(format);
  const build = builderFor(format);
  const partsOf = (messages) =>
    messages.flatMap((message) => codec.read(message).parts).filter((part) => part.type !== "opaque");
  const calls = [
    { id: "a", name: "read", input: { path: "src/a.ts", lines: [1, 20], options: { tags: ["x"] } } },
    { id: "b", name: "bash", input: { command: "ls" } },
  ];
  /** Ids are optional in these two, so their calls pair by name or by order. */
  const idOf = ({ id, name }) => ({ gemini: name, ollama: "call" })[format] ?? id;
  const hasBlocks = format !== "gemini" && format !== "ollama";
  const signsPrefix = hasBlocks && format !== "openai-responses" && format !== "openai-agents";
  const forEveryMessage = (check) =>
    fc.assert(
      fc.property(conversationArbitrary({ formats: [format], maxTurns: 3, maxLength: 300 }), ({ messages }) => {
        for (const message of messages) check(frozen(withUnknownFields(message)));
      }),
      { seed: 11, numRuns: 15 },
    );

  it("reads roles, prose, thinking, parallel calls and their results", () => {
    expect(codec.read(build.system("Be brief.")[0]).role).toBe("system");
    expect(codec.read(build.user("你好 🙂")[0])).toMatchObject({
      role: "user",
      parts: [{ type: "text", text: "你好 🙂" }],
    });
    expect(partsOf(build.calls(calls, { text: "Looking.", thinking: "Two files." }))).toEqual([
      { type: "thinking", text: "Two files." },
      { type: "text", text: "Looking." },
      ...calls.map((call) => ({ type: "call", ...call, id: idOf(call) })),
    ]);
    const results = build.results([
      { id: "a", name: "read", text: "one" },
      { id: "b", name: "bash", text: "" },
    ]);
    expect(new Set(results.map((message) => codec.read(message).role))).toEqual(new Set(["tool"]));
    expect(partsOf(results)).toEqual([
      { type: "result", callId: idOf(calls[0]), text: "one", isError: false },
      { type: "result", callId: idOf(calls[1]), text: "", isError: false },
    ]);
  });

  it("measures an image, and replaces it with a note", () => {
    const [message] = frozen(build.image("See this.", png(1280, 720, 5000)));
    expect(codec.read(message).parts[1]).toEqual({
      type: "media",
      mediaType: format === "ollama" ? "image/*" : "image/png",
      bytes: 5000,
      width: 1280,
      height: 720,
    });
    const texts = format === "ollama" ? ["See this.\n[image]"] : ["See this.", "[image]"];
    expect(codec.read(codec.replaceMedia(message, "[image]")).parts).toEqual(
      texts.map((text) => ({ type: "text", text })),
    );
  });

  it.each(["user", "assistant"])("reads back the %s message that it writes", (role) => {
    const reading = codec.read(codec.write(role, "Checkpoint.", 5));
    expect([reading.role, reading.parts, reading.unsent]).toEqual([
      role,
      [{ type: "text", text: "Checkpoint." }],
      undefined,
    ]);
  });

  it.runIf(hasBlocks)("reads equivalent spellings alike", () => {
    const [{ content: _, ...message }] = build.user("Hi");
    const type = format === "openai-responses" ? "input_text" : "text";
    const read = (content) => codec.read({ ...message, content }).parts;
    expect(read([{ type, text: "Hi", cache_control: { type: "ephemeral" } }])).toEqual(read("Hi"));
    expect([null, undefined, "", [], [{ type, text: "" }]].flatMap(read)).toEqual([]);
    expect(read([{ type: "novel", a: 1, b: null, cache_control: { type: "ephemeral" } }])).toEqual(
      read([{ type: "novel", a: 1 }]),
    );
  });

  it.runIf(hasBlocks)("carries a block of an unknown type without offering its text", () => {
    const message = frozen({ role: "user", content: [{ type: "novel", text: "inside" }] });
    expect(codec.read(message).parts).toEqual([{ type: "opaque", kind: "novel", size: 32 }]);
    expect(codec.mapText(message, () => "changed")).toBe(message);
  });

  it("reads a role that the API lacks as foreign", () => {
    expect(codec.read(format === "gemini" ? { role: "exit", parts: [] } : { role: "exit", content: "done" }).role).toBe(
      "foreign",
    );
  });

  it.each(
    [
      null,
      "text",
      [],
      {},
      { role: 1 },
      { role: "user", content: 7 },
      { role: "user", content: [null] },
      { role: "user", parts: format === "gemini" ? [null] : [] },
    ].map((value) => [value]),
  )("refuses %j", (value) => {
    expect(() => codec.read(value)).toThrow(expect.objectContaining({ code: "invalid_input" }));
  });

  it("returns the very message when there is nothing to change", () => {
    forEveryMessage((message) => {
      const types = codec.read(message).parts.map((part) => part.type);
      expect(codec.mapText(message, (text) => text)).toBe(message);
      if (!types.includes("media")) expect(codec.replaceMedia(message, "note")).toBe(message);
      if (!types.includes("thinking")) expect(codec.stripThinking(message)).toBe(message);
    });
  });

  it("rewrites prose, results and arguments, and nothing else", () => {
    const rewrite = (text, site) => `"${site.kind}${site.callId ?? ""}\\${text}`;
    const expected = (part) => {
      if (part.type === "text") return { ...part, text: rewrite(part.text, { kind: "text" }) };
      if (part.type === "result") return { ...part, text: rewrite(part.text, { kind: "result", callId: part.callId }) };
      return part.type === "call" ? { ...part, input: { text: rewrite(part.input.text, { kind: "argument" }) } } : part;
    };
    forEveryMessage((message) => {
      const mapped = codec.mapText(message, rewrite);
      expect(codec.read(mapped).parts).toEqual(codec.read(message).parts.map(expected));
      expect(marks(mapped)).toBe(marks(message));
      expect(JSON.stringify(codec.mapText(mapped, (text) => text.slice(text.indexOf("\\") + 1)))).toBe(
        JSON.stringify(message),
      );
    });
  });

  it("rewrites strings at any depth of a call's input", () => {
    const [call] = partsOf(
      build.calls([calls[0]]).map((message) => codec.mapText(message, (text) => text.toUpperCase())),
    );
    expect(call).toEqual({
      type: "call",
      id: idOf(calls[0]),
      name: "read",
      input: { path: "SRC/A.TS", lines: [1, 20], options: { tags: ["X"] } },
    });
  });

  it("strips only thinking that is bound to earlier messages", () => {
    forEveryMessage((message) => {
      const { parts } = codec.read(message);
      const stripped = codec.stripThinking(message);
      expect(codec.read(stripped).parts).toEqual(parts.filter((part) => !signsPrefix || part.type !== "thinking"));
      expect(codec.stripThinking(stripped)).toBe(stripped);
      expect(stripped.x_vendor).toEqual({ kept: true });
    });
  });

  it.runIf(signsPrefix).each([undefined, "\n\n"])("leaves no remnant of a reply whose text is %j", (text) => {
    expect(codec.stripThinking(build.assistant(text, "Only thought.")[0])).toBeUndefined();
  });

  it("is detected from any message that is more than plain text", () => {
    const samples = [
      build.calls(calls),
      build.results([{ id: "a", text: "" }]),
      build.image("x"),
      build.assistant("x", "y"),
    ];
    expect(samples.map((messages) => detectFormat([{ role: "user", content: "Hi" }, ...messages]))).toEqual(
      samples.map(() => format),
    );
  });
});

describe("detectFormat on plain messages", () => {
  it.each([
    [undefined, "openai-chat"],
    [{ model: "m", messages: [], max_tokens: 5 }, "openai-chat"],
    [{ messages: [], system: "Be brief." }, "anthropic"],
    [{ messages: [], tools: [{ name: "t", input_schema: {} }] }, "anthropic"],
    [{ input: [] }, "openai-responses"],
  ])("goes by the body %j", (body, format) => {
    expect(detectFormat([{ role: "user", content: [{ type: "text", text: "Hi" }] }], body)).toBe(format);
  });
});
