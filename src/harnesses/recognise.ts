import { partsOf, proseOf, type Reading } from "../conversation/message.ts";
import { ThroughlineError } from "../error.ts";
import type { Profile, ToolKind } from "./profile.ts";
import { PROFILES } from "./registry.ts";

/** The name for an app that is none of the known harnesses, whatever its messages look like. */
const NONE = "none";
/** A system prompt introduces its harness at once. Further on it may quote anything. */
const PROMPT_START = 600;
const IN_SCRIPT = /(?<=\btools\.)\w{1,80}(?=\()/g;

export const isHarness = (name: string): boolean => PROFILES.some((profile) => profile.name === name);

export function checkHarness(name: string | undefined): string | undefined {
  if (name === undefined || name === NONE || isHarness(name)) return name;
  const names = [...PROFILES.map((profile) => profile.name), NONE].join(", ");
  throw new ThroughlineError("invalid_input", `harness must be one of ${names}, not ${name}.`);
}

/** The harness that introduces itself in a system prompt, which is beside the messages in any shape, or among them. */
export function harnessOfPrompt(beside: unknown, opening: readonly Reading[]): string | undefined {
  const texts = [JSON.stringify(beside) ?? "", ...opening.map(proseOf)].map((text) => text.slice(0, PROMPT_START));
  const found = PROFILES.filter(({ marks }) => texts.some((text) => marks.prompt?.test(text)));
  // Others put Claude Code's first line before their own, to use its login.
  return (found.find(({ name }) => name !== "claude-code") ?? found[0])?.name;
}

/** The profiles whose marks a message has. A tool's output has no say. */
export function markedBy(reading: Reading): readonly Profile[] {
  if (reading.role === "system") return profilesNamed(harnessOfPrompt(undefined, [reading]));
  const texts = reading.role === "user" ? partsOf(reading, "text").map(({ text }) => text.trim()) : [];
  const tools = partsOf(reading, "call").flatMap(({ name, input }) => [
    name,
    ...(typeof input === "string" ? (input.match(IN_SCRIPT) ?? []) : []),
  ]);
  return PROFILES.filter(
    ({ marks }) => texts.some((text) => marks.text?.test(text)) || tools.some((name) => marks.tool?.test(name)),
  );
}

const BY_NAME = new Map<string | undefined, readonly Profile[]>(
  PROFILES.map((named) => [named.name, [named, ...PROFILES.filter(({ name }) => name === named.alongside)]]),
);

export const profilesNamed = (name: string | undefined): readonly Profile[] => BY_NAME.get(name) ?? [];

/** The profiles to read a message with. An unknown app has none. */
export function profilesOf(reading: Reading): readonly Profile[] {
  return reading.harness ? profilesNamed(reading.harness) : markedBy(reading);
}

/** What a harness's own tool does, or undefined for any other tool. */
export function kindOfTool(profiles: readonly Profile[], name = ""): ToolKind | undefined {
  for (const { tools } of profiles) {
    for (const kind in tools) if (tools[kind as ToolKind]?.test(name)) return kind as ToolKind;
  }
  return undefined;
}
