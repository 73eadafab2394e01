import { describe, expect, it } from "vitest";
import { inheritedCheckpoint } from "../../src/session/inherited.ts";
import { assistant, checkpointOf, listed, user } from "./session.ts";

const PREFACE = "This session is being continued from a previous conversation that ran out of context.";
const BODY = "The cart rounds each line, which loses a cent.";

describe("another program's summary", () => {
  it.each([
    `${PREFACE}\n\nAnalysis:\nLet me think.\n\nSummary:\n${BODY}\nPlease continue the conversation from where we left it.`,
    `${PREFACE}\n<analysis>\nLet me think.\n</analysis>\n<summary>\n${BODY}\n</summary>`,
    `${PREFACE}\n\nSummary:\n${BODY}\n\nIf you need specific details from before compaction, read the log.`,
    `Another language model started to solve this problem. Here is its summary:\n${BODY}`,
    BODY,
  ])("is a narrative without its preface, working notes and orders: %j", (summary) => {
    const checkpoint = inheritedCheckpoint({ type: "compaction", summary, through: 4 });
    expect(checkpoint.narrative).toEqual({ text: BODY, through: 4 });
    expect(checkpoint.text).toContain(summary);
  });

  it("is carried on when a resumed session opens with it", () => {
    const text = checkpointOf([user(`${PREFACE}\n\nSummary:\n${BODY}`), user("Fix it."), assistant("Fixed.")]);
    expect(listed(text, "From the assistant's")).toBe(`- #1 ${BODY}\n- #3 Fixed.`);
  });

  it("is marked as older than the extracts that follow it", () => {
    const steps = [user("Look."), assistant("Seen."), user("Fix it."), assistant("The till rounds once now.")];
    expect(checkpointOf(steps, { narrative: { text: BODY, through: 2 } })).toContain("This came after the summary");
  });

  it("keeps its first and last sections when there is no room for something of each", () => {
    const text = Array.from({ length: 40 }, (_, index) => `## Part ${index + 1}\n${BODY} ${BODY}`).join("\n");
    const summary = checkpointOf([user("Look."), assistant("Seen.")], { narrative: { text, through: 2 }, budget: 600 });
    expect(summary.match(/(?<=## Part )\d+/g)).toEqual(["1", "39", "40"]);
  });

  it("gives way to the latest reply when there is no room for both", () => {
    const narrative = { text: `${BODY} `.repeat(30), through: 2 };
    const steps = [user("Look."), assistant("Seen."), user("Fix it."), assistant("The till rounds once now.")];
    const text = checkpointOf(steps, { narrative, budget: 180 });
    expect(text).toContain("#4 The till rounds once now.");
  });
});

it("quotes neither silent replies nor delivery marks", () => {
  const text = checkpointOf(
    [
      [user("Book it."), assistant("[[reply_to_current]] The table is booked.")],
      [user("Read HEARTBEAT.md if it exists."), assistant("HEARTBEAT_OK")],
      [user("Pre-compaction memory flush."), assistant("NO_REPLY")],
    ].flat(),
  );
  expect(listed(text, "From the assistant's")).toBe("- #2 The table is booked.");
});

it("spends a small share on the last reply that says something", () => {
  const steps = [user("Why?"), assistant(`${BODY} `.repeat(3)), user("ok"), assistant("👍")];
  expect(listed(checkpointOf(steps, { budget: 230 }), "From the assistant's")).toContain(`#2 ${BODY}`);
});
