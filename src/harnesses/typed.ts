import { partsOf, proseOf, type Reading, type ResultPart } from "../conversation/message.ts";
import type { Observation, Profile } from "./profile.ts";
import { kindOfTool, profilesOf } from "./recognise.ts";
import { isRecordedSummary } from "./recorded-summary.ts";
import { PROFILES } from "./registry.ts";
import { isStandingText } from "./standing-text.ts";

const NEVER = "(?!)";

/** For each profile, what opens a block of its own text. The first group is the name of a tag. */
const OPENINGS = new Map(
  PROFILES.map((profile) => {
    const tags = profile.tags?.map(({ source }) => source).join("|") ?? NEVER;
    const block = profile.block?.opening.source ?? NEVER;
    return [profile, new RegExp(`(?<!\`)<(${tags})(?: [^<>\\n]{0,300})?>|${block}`, "g")];
  }),
);

function withoutBlocks(text: string, profile: Profile): string {
  const unclosed = new Set<string>();
  let result = "";
  let copied = 0;
  for (const { 0: opening, 1: tag, index } of text.matchAll(OPENINGS.get(profile) as RegExp)) {
    const closing = tag ? `</${tag}>` : profile.block?.closing(opening);
    if (!closing || index < copied || unclosed.has(closing)) continue;
    const end = text.indexOf(closing, index);
    if (end < 0) {
      unclosed.add(closing);
      continue;
    }
    result += text.slice(copied, index);
    copied = end + closing.length;
  }
  return result + text.slice(copied);
}

function typedWithin(text: string, profiles: readonly Profile[]): string | undefined {
  return profiles.map((profile) => profile.typedWithin?.(text.trim())).find((typed) => typed !== undefined);
}

function typedIn(part: string, profiles: readonly Profile[]): string {
  const marked = typedWithin(part, profiles);
  if (marked !== undefined) return marked;
  let text = part;
  for (const profile of profiles) {
    const { requestMark, contextMark, wrapping = [] } = profile;
    text = withoutBlocks(text, profile);
    if (requestMark) text = text.split(new RegExp(requestMark, "m")).at(-1) ?? "";
    if (contextMark) text = text.split(new RegExp(contextMark, "m"))[0] ?? "";
    for (const pattern of wrapping) text = text.replace(pattern, "");
  }
  const trimmed = text.trim();
  const isNotice = profiles.some(({ notices }) => notices?.some((notice) => notice.test(trimmed)));
  if (trimmed === "" || isNotice || isRecordedSummary(trimmed) || isStandingText(trimmed)) return "";
  return text === part ? part : trimmed;
}

/** Any other tool could return the same words as an error of its own. */
function feedbackIn({ text, isError, tool }: ResultPart, profiles: readonly Profile[]): string[] {
  if (!isError || !kindOfTool(profiles, tool)) return [];
  return profiles.flatMap(({ feedback }) => feedback?.exec(text)?.[1] ?? []);
}

/** The output of a tool, if that is what a message in the user's role really is. */
export function observationIn(reading: Reading): Observation | undefined {
  if (reading.role !== "user") return undefined;
  const text = proseOf(reading).trim();
  return profilesOf(reading)
    .map((profile) => profile.observation?.(text))
    .find(Boolean);
}

export const isObservation = (reading: Reading): boolean => observationIn(reading) !== undefined;

/** What a person typed in a message, exactly and with any credentials still in it; "" if nothing. */
export function typedText(reading: Reading): string {
  const { role, parts, injected } = reading;
  const mayHoldFeedback = role === "tool" && parts.some((part) => part.type === "result" && part.isError);
  if (injected || (role !== "user" && !mayHoldFeedback)) return "";
  const profiles = profilesOf(reading);
  if (isObservation(reading)) {
    const observers = profiles.filter(({ observation }) => observation);
    return typedWithin(proseOf(reading), observers) ?? "";
  }
  const feedback = partsOf(reading, "result").flatMap((result) => feedbackIn(result, profiles));
  const prose = role === "user" ? partsOf(reading, "text").map((part) => part.text) : [];
  return [...new Set(feedback), ...prose]
    .map((text) => typedIn(text, profiles))
    .filter(Boolean)
    .join("\n");
}
