import { EMPTY_DIGEST, updateDigest } from "../../src/checkpoint/digest.ts";
import { renderCheckpoint } from "../../src/checkpoint/render.ts";
import { readMessage } from "../../src/conversation/codec.ts";
import { codecFor } from "../../src/formats/codecs.ts";
import { atOnce } from "../../src/pace.ts";
import { estimateText } from "../../src/tokens/estimate.ts";
import { builderFor } from "../support/conversations.ts";

const builder = builderFor("anthropic");
export const { user, assistant } = builder;

export const measure = (text) => Math.ceil(estimateText(text, "claude"));

/** A call and its result. Every call has the same id, as in the logs of some harnesses. */
export function tool(name, input, text = "ok", isError = false) {
  return [...builder.calls([{ id: "call", name, input }]), ...builder.results([{ id: "call", name, text, isError }])];
}

export const bash = (command, text?, isError?) => tool("bash", { command }, text, isError);

export function read(steps, { after = 0, format = "anthropic" } = {}) {
  return steps.flat().map((raw, index) => readMessage(codecFor(format), after + index + 1, raw));
}

export const digestOf = (steps) => updateDigest(EMPTY_DIGEST, read(steps));

export function render(digest, options = {}) {
  const defaults = { pins: [], tail: [], budget: 2_100, identifiers: true, recall: false, degraded: false };
  return atOnce(renderCheckpoint({ digest, measure, ...defaults, ...options }));
}

export const checkpointOf = (steps, options?) => render(digestOf(steps), options);

/** The entries under one caption. */
export function listed(text, caption) {
  const lines = text.split("\n");
  const start = lines.findIndex((line) => line.startsWith(caption)) + 1;
  const end = lines.findIndex((line, index) => index >= start && !line.startsWith("- "));
  return start === 0 ? "" : lines.slice(start, end).join("\n");
}

/** A distinct word for each number, without digits. */
export const word = (number) => [...String(number)].map((digit) => "bcdfghklmn"[digit]).join("x");

/** One turn of work on a module of its own. */
export function turn(number, symbols = 12) {
  const name = word(number);
  const source = Array.from({ length: symbols }, (_, index) => `function ${name}Helper${word(index)}() {}`).join("\n");
  return [
    user(`Tidy the ${name} module.`),
    tool("read", { path: `/srv/shop/packages/store/src/${name}.ts` }, source),
    tool("edit", { path: `/srv/shop/packages/store/src/${name}.ts`, newText: `const ${name}Limit = 3;` }),
    assistant(`The ${name} module is tidy now, because its helpers share one limit.`),
  ].flat();
}

export const turns = (count, symbols?) => Array.from({ length: count }, (_, number) => turn(number, symbols));
