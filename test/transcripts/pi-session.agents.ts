import { copyFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { piCodec } from "../../src/formats/pi.ts";
import { configFrom } from "../../src/session/arguments.ts";
import { compactTranscript } from "../../src/session/one-off/compact.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { writeCompacted } from "../../src/transcripts/write.ts";
import { conversationArbitrary } from "../support/conversations.ts";
import { outsidePackage } from "../support/outside-package.ts";
import { hasSharedData, sharedPath } from "../support/shared-data.ts";
import { newPath, pi, piEntries, piLog, readAll, save } from "./fixtures.ts";

const folder = outsidePackage("@earendil-works/pi-coding-agent", "1.11.0");
const { SessionManager } = await import(pathToFileURL(join(folder, "dist/core/session-manager.js")).href);

/** pi rewrites an old log as it opens it, so it is given a copy. */
function openInPi(path) {
  const copy = newPath();
  copyFileSync(path, copy);
  return SessionManager.open(copy, dirname(copy));
}

const isSystem = (message) => message.role === "system";
const unchanged = (message) => message;
const stripped = (message) => piCodec.stripThinking(message);
const clipped = (message) => stripped(piCodec.mapText(message, (text) => (text.length > 12 ? "[clipped]" : text)));

/** Compacts by hand, checks that pi opens the output to the same context and that we read the same originals. */
async function compact(path, through, change) {
  const { transcript, raws } = await readAll(path);
  const tail = raws.slice(through).map(change).filter(Boolean);
  const messages = [...raws.slice(0, through).filter(isSystem), ...pi.user("The checkpoint."), ...tail];
  const out = newPath();
  await writeCompacted(
    transcript,
    { messages, summary: "The checkpoint.", through, tokensBefore: 900, compacted: true },
    out,
  );

  const [summary, ...kept] = openInPi(out)
    .buildSessionContext()
    .messages.filter((message) => !isSystem(message));
  expect(summary).toMatchObject({ role: "compactionSummary", summary: "The checkpoint.", tokensBefore: 900 });
  expect(kept).toEqual(tail.filter((message) => !isSystem(message)));
  const again = await readAll(out);
  expect(again.raws).toEqual(raws);
  expect(again.items.at(-1)).toMatchObject({ type: "compaction", through });
  return out;
}

const history = [
  ...pi.user("Fix the build."),
  ...pi.assistant("Looking into it now.", "Where?"),
  ...pi.user("Go on."),
  ...pi.assistant(undefined, "Nothing but thought."),
  ...pi.calls([{ id: "a", name: "bash", input: { command: "make all the targets" } }], { thinking: "Run it." }),
  ...pi.results([{ id: "a", text: "A very long compiler error." }]),
  { role: "bashExecution", command: "ls", output: "A very long listing.", exitCode: 0, timestamp: 1 },
  ...pi.assistant("Fixed.", "Done?"),
];

describe("pi's SessionManager", () => {
  describe.each([1, 2, 3])("on a log of version %i", (version) => {
    it.each([
      ["an unchanged tail", 2, unchanged],
      ["a tail that lost its thinking", 2, stripped],
      ["a tail with clipped messages, one of them a shell run", 2, clipped],
      ["no tail", history.length, unchanged],
    ])("opens a compaction with %s", async (_, through, change) => {
      await compact(save(piLog(piEntries(history), version)), through, change);
    });
  });

  it("opens a second compaction that undoes the clips of the first", async () => {
    await compact(await compact(save(piLog(piEntries(history))), 2, clipped), 4, stripped);
  });

  it("keeps the system prompt and tools that it had", async () => {
    const system = (content, rest) => ({ role: "system", content, timestamp: 1, ...rest });
    const first = system("Be brief.", {
      sections: { a: "A", b: "B" },
      toolsAdded: [{ name: "read" }, { name: "bash" }],
    });
    const later = system("Be kind.", { sections: { a: null }, toolsRemoved: [{ name: "read" }] });
    const path = save(piLog(piEntries([first, ...history, later, ...pi.user("More.")])));
    const own = openInPi(path);
    own.appendCompaction("S", "e4", 1);
    const { timestamp: _, ...expected } = own.buildSessionContext().messages[0];
    expect(
      openInPi(await compact(path, 3, stripped))
        .buildSessionContext()
        .messages.filter(isSystem),
    ).toEqual([{ ...expected, timestamp: 1 }]);
  });

  it("writes branches, edits and compactions that we read as it does", async () => {
    const session = openInPi(await compact(save(piLog(piEntries(history))), 2, unchanged));
    const fork = session.appendMessage(pi.user("Try one way.")[0]);
    session.appendMessage(pi.assistant("It failed.")[0]);
    session.branchWithSummary(fork, "One way failed.");
    session.appendCustomMessageEntry("reminder", "Mind the tests.", true);
    session.appendContextEdit(session.appendMessage(pi.assistant("Retried.")[0]), null);
    session.appendContextEdit(session.appendMessage(pi.assistant("Draft.")[0]), { content: "Final." });
    session.appendCompaction("By pi.", fork, 10);
    const { raws, items } = await readAll(session.getSessionFile());
    expect(raws.slice(items.at(-1).through)).toEqual(session.buildSessionContext().messages.slice(1));
    await compact(session.getSessionFile(), history.length, clipped);
  });

  it("opens any conversation cut at any point", async () => {
    const property = fc.asyncProperty(
      conversationArbitrary({ formats: ["pi"], maxLength: 100 }),
      fc.nat(),
      async ({ messages }, cut) => {
        await compact(save(piLog(piEntries(messages))), 1 + (cut % messages.length), clipped);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 50 });
  });

  it.skipIf(!hasSharedData()).each(["pi-refactor.jsonl", "pi-large.jsonl"])(
    "agrees with us on %s, before and after",
    async (name) => {
      const path = sharedPath("transcripts", name);
      const { raws, items } = await readAll(path);
      const context = openInPi(path)
        .buildSessionContext()
        .messages.filter(({ role }) => role !== "compactionSummary");
      expect(raws.slice(items.findLast((item) => item.type === "compaction")?.through)).toEqual(context);
      await compact(path, 600, clipped);
    },
  );

  it.skipIf(!hasSharedData()).each(["pi-refactor.jsonl", "pi-large.jsonl"])(
    "opens %s after a real compaction, and after a second for a smaller window",
    async (name) => {
      let path = sharedPath("transcripts", name);
      for (const window of [200_000, 32_000]) {
        const transcript = await openTranscript(path);
        const result = await compactTranscript(transcript, await configFrom({}), {
          window,
          keepRecentTokens: window / 8,
        });
        path = newPath();
        await writeCompacted(transcript, result, path);
        const [{ summary }, ...kept] = openInPi(path).buildSessionContext().messages;
        expect([result.compacted, summary, kept]).toEqual([true, result.summary, result.messages.slice(1)]);
        expect(kept.length).toBeGreaterThan(0);
      }
    },
  );
});
