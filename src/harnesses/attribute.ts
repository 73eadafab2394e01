import { type Message, type Part, partsOf } from "../conversation/message.ts";
import { markedBy, profilesNamed } from "./recognise.ts";
import { observationIn } from "./typed.ts";

/** What earlier messages say about how to read the next. Plain JSON. */
export interface Attribution {
  readonly harness?: string;
  /** A host named the harness, so no mark can change it. */
  readonly named?: boolean;
  /** The assistant has spoken. */
  readonly replied?: boolean;
  /** The calls that wait for their results, oldest first. */
  readonly calls: readonly (readonly [id: string, tool: string])[];
}

const MOST_CALLS = 64;

function harnessFor(message: Message, harness: string | undefined, named: boolean): string | undefined {
  if (message.harness || named) return message.harness ?? harness;
  // Tool names are shared more widely than other marks, and a tool's output may hold any mark at all.
  if (harness && (message.role !== "user" || observationIn({ ...message, harness }))) return harness;
  const marked = markedBy(message);
  const isSame = profilesNamed(harness).some((profile) => marked.includes(profile));
  const observer = marked.find(({ name }) => observationIn({ ...message, harness: name }));
  return observer?.name ?? (isSame ? harness : (marked[0]?.name ?? harness));
}

/** Gives each message the harness of its conversation, and each result the name of its tool. */
export function attribute(
  earlier: Attribution | undefined,
  messages: readonly Message[],
): { messages: Message[]; attribution: Attribution } {
  let { harness, named = false, replied = false, calls = [] } = earlier ?? {};
  let open = [...calls];
  const withTool = (part: Part): Part => {
    if (part.type !== "result") return part;
    const index = open.findIndex(([id]) => id === part.callId);
    return index < 0 ? part : { ...part, tool: open.splice(index, 1)[0]?.[1] };
  };
  const attributed = messages.map((message) => {
    harness = harnessFor(message, harness, named);
    named ||= Boolean(message.harness);
    replied ||= message.role === "assistant";
    const made = partsOf(message, "call").map(({ id, name }) => [id, name] as const);
    // Ids are reused, so a call that was never answered must not take the result of a later one.
    if (made.length > 0)
      open = [...open.filter(([id]) => !made.some(([reused]) => reused === id)), ...made].slice(-MOST_CALLS);
    return { ...message, harness, parts: message.parts.map(withTool) };
  });
  return { messages: attributed, attribution: { ...(harness && { harness }), named, replied, calls: open } };
}
