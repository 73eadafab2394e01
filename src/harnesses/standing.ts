import { type Message, partsOf, proseOf } from "../conversation/message.ts";
import { leadingSystem } from "../conversation/view.ts";
import type { Profile, StandingRule } from "./profile.ts";
import { kindOfTool, profilesOf } from "./recognise.ts";
import { isStandingText, readStanding, type StandingBlock } from "./standing-text.ts";
import { isObservation } from "./typed.ts";

/** A block with no text lifts the one of its name. */
const LIFTED = "";
const MOST_BLOCKS = 64;
const JOINED_CHECKPOINT = /^# Checkpoint of messages 1-/m;

/** The blocks with which a text opens. One further in may be quoted from anywhere, so it doesn't count. */
function blocksOpening(text: string, rules: readonly StandingRule[], seq: number): StandingBlock[] {
  const blocks: StandingBlock[] = [];
  for (let rest = text.trimStart(); rest && blocks.length < MOST_BLOCKS; ) {
    const rule = rules.find(({ opening }) => opening.test(rest));
    const closing = rule?.closing ? rest.indexOf(rule.closing) : -1;
    if (!rule) break;
    const end = closing < 0 ? rest.length : closing + (rule.closing?.length ?? 0);
    const name = `${rule.name} ${rule.opening.exec(rest)?.[1] ?? ""}`.trim();
    blocks.push({ name, seq, text: rule.lifts ? LIFTED : rest.slice(0, end) });
    rest = rest.slice(end).trimStart();
  }
  return blocks;
}

/** What the harness's own tools load or end. */
function blocksOfResults(message: Message, profiles: readonly Profile[]): StandingBlock[] {
  const { seq } = message;
  return partsOf(message, "result").flatMap(({ tool, text, isError }) => {
    const kind = isError ? undefined : kindOfTool(profiles, tool);
    if (kind === "plan" && profiles.some(({ approval }) => approval?.test(text)))
      return { name: "mode", seq, text: LIFTED };
    if (kind !== "skill") return [];
    const name = /^[^\n]{0,100}?(?:name=|Skill )"([^"\n]{1,80})"/.exec(text)?.[1];
    return name ? { name: `skill ${name}`, seq, text } : [];
  });
}

function blocksIn(message: Message, atStart: boolean): StandingBlock[] {
  if (message.unsent || (message.role !== "user" && message.role !== "tool") || isObservation(message)) return [];
  if (atStart && isStandingText(proseOf(message))) return readStanding(proseOf(message));
  const profiles = profilesOf(message);
  const rules = profiles.flatMap(({ standing = [] }) => standing).filter((rule) => atStart || !rule.atStart);
  const texts = message.role === "user" ? partsOf(message, "text") : [];
  const blocks = texts.flatMap(({ text }) => blocksOpening(text, rules, message.seq));
  // Two blocks of one message are two things, however alike they open.
  const named = blocks.map((block, index) => {
    const namesakes = blocks.slice(0, index).filter(({ name, text }) => name === block.name && text !== block.text);
    return namesakes.length > 0 && block.name !== "mode" ? { ...block, name: `${block.name} ${index + 1}` } : block;
  });
  return [...blocksOfResults(message, profiles), ...named];
}

/** The standing context after further messages, oldest first. `replied` says that the assistant spoke before them. */
export function updateStanding(
  standing: readonly StandingBlock[],
  messages: readonly Message[],
  replied: boolean,
): StandingBlock[] {
  const latest = new Map(standing.map((block) => [block.name, block]));
  let atStart = !replied;
  for (const message of messages) {
    atStart &&= message.role !== "assistant";
    for (const block of blocksIn(message, atStart)) {
      if (block.text === LIFTED) latest.delete(block.name);
      else latest.set(block.name, block);
    }
  }
  return [...latest.values()];
}

/**
 * Finds where a context that was compacted before would have its checkpoint: after the system messages, the message
 * that carries the standing context, the steps that loaded tools, and requests that stayed for their attachments.
 */
export function pastStanding(messages: readonly Message[]): {
  next?: Message;
  carrier?: Message;
  standing: StandingBlock[];
} {
  const [first, ...rest] = messages.slice(leadingSystem(messages).length);
  if (first?.role !== "user" || !isStandingText(proseOf(first))) return { next: first, standing: [] };
  const standing = readStanding(proseOf(first));
  // Some clients join consecutive messages of one role.
  if (JOINED_CHECKPOINT.test(proseOf(first))) return { next: first, standing };
  const next = rest.find(
    ({ role, parts }) => role === "user" && !parts.some(({ type }) => type === "result" || type === "media"),
  );
  return { next, carrier: first, standing };
}
