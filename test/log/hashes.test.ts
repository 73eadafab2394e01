import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createEngine } from "../../src/index.ts";
import { openStore } from "../../src/store/open.ts";
import { scratchFolder } from "../engine/harness.ts";

// A resent history finds its session by these hashes, so a change to one would cut stored sessions off from their
// clients. The fixtures hold what release 0.1.0 stored, and never change.
function golden(format) {
  const text = readFileSync(join(import.meta.dirname, `../fixtures/hashes-1/${format}.jsonl`), "utf8");
  const rows = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { rows, messages: rows.map(({ message }) => message), hashes: rows.map(({ hash }) => hash) };
}

async function storedHashes(write) {
  const folder = scratchFolder();
  const path = join(folder, "store.sqlite");
  const engine = await createEngine({ store: path, config: {} });
  await write(engine).finally(() => engine.close());
  const store = await openStore(path);
  const { head } = await store.session({ owner: "", id: "s" });
  const stored = await store.messages(head).finally(() => store.close());
  return stored.map(({ hash }) => hash);
}

describe.each(["openai-chat", "openai-responses", "anthropic", "ai-sdk", "pi"])("history hashes in %s", (format) => {
  const { rows, messages, hashes } = golden(format);
  const named = (values) => values.map((hash, index) => `${rows[index]?.kind}: ${hash}`);

  test("are those of 0.1.0 for a history that grows by being resent", async () => {
    const stored = await storedHashes(async (engine) => {
      await engine.resume({ format, session: "s", messages: messages.slice(0, 3) });
      await engine.resume({ format, session: "s", messages });
    });
    expect(named(stored)).toEqual(named(hashes));
  });

  test("are those of 0.1.0 for messages that are appended", async () => {
    const stored = await storedHashes(async (engine) => (await engine.session("s", { format })).append(messages));
    expect(named(stored)).toEqual(named(hashes));
  });
});

test("an opening system prompt is no part of a resent history's hashes", async () => {
  const { messages, hashes } = golden("openai-chat");
  const resent = [{ role: "system", content: "Today is Monday." }, ...messages];
  const stored = await storedHashes((engine) =>
    engine.resume({ format: "openai-chat", session: "s", messages: resent }),
  );
  expect(stored).toEqual(hashes);
});

test("the AI SDK's bytes hash as their base64 does", async () => {
  const { messages, hashes } = golden("ai-sdk");
  const asBytes = (key, value) => (key === "image" ? new Uint8Array(Buffer.from(value, "base64")) : value);
  const resent = JSON.parse(JSON.stringify(messages), asBytes);
  const stored = await storedHashes((engine) => engine.resume({ format: "ai-sdk", session: "s", messages: resent }));
  expect(stored).toEqual(hashes);
});
