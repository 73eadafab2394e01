import { describe, expect, it } from "vitest";
import { updateDigest } from "../../src/checkpoint/digest.ts";
import { isCheckpoint, parseCheckpoint } from "../../src/checkpoint/parse.ts";
import { assistant, bash, checkpointOf, digestOf, read, render, tool, turn, turns, user } from "./session.ts";

const start = [
  user("Never touch the billing schema.\nIt belongs to another team."),
  tool("write", { path: "/srv/shop/packages/store/src/price rules.ts", content: "export function roundPrice() {}" }),
  tool("book_courier", { parcel_id: "PX93KD" }, "see https://post.example.com/t/PX93KD"),
  bash("make release", "error: no signing identity", true),
  assistant("Prices are rounded once, at the till, because rounding each line lost cents."),
];

const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.split(" ").sort().join(" "))
    .sort();

describe("a checkpoint read back", () => {
  it("is told from other text, also from text that quotes one", () => {
    const text = checkpointOf(start);
    expect(isCheckpoint(text)).toBe(true);
    for (const other of ["", "# Checkpoint", `What does this mean?\n${text}`]) {
      expect(isCheckpoint(other)).toBe(false);
      expect(parseCheckpoint(other)).toBeUndefined();
    }
  });

  it("can be written again with nothing lost", () => {
    const extras = { narrative: { text: "## Goal\nRound prices.", through: 3 }, pins: [{ id: 4, text: "Use cents." }] };
    const text = checkpointOf([...start, ...turns(6)], extras);
    const { digest, ...parsed } = parseCheckpoint(text);
    expect(parsed).toEqual({ ...extras, quotes: [] });
    expect(linesOf(render(digest, parsed))).toEqual(linesOf(text));
  });

  it("carries its facts through fifty rounds without the originals", () => {
    const budget = 7_000;
    let text = render(digestOf(start), { budget, pins: [{ id: 1, text: "Use cents." }] });
    for (let round = 0; round < 50; round++) {
      const { digest, pins } = parseCheckpoint(text);
      text = render(updateDigest(digest, read([turn(round, 4)], { after: digest.through })), { budget, pins });
    }
    expect(parseCheckpoint(text).digest.through).toBe(8 + 50 * 6);
    expect(text.match(/^# Checkpoint|^## Work$/gm)).toHaveLength(2);
    for (const fact of [
      "Use cents.",
      "Never touch the billing schema.\nIt belongs to another team.",
      "price rules.ts",
      "#4 book_courier parcel_id=PX93KD",
      "https://post.example.com/t/PX93KD",
      "#8 Prices are rounded once, at the till, because rounding each line lost cents.",
      "Tidy the b module.",
      "gxn.ts",
    ]) {
      expect(text).toContain(fact);
    }
  });
});
