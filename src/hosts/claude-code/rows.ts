import { readOpening } from "../../checkpoint/frame.ts";
import type { Checkpoint } from "../../conversation/entry.ts";
import { hasAttachments, type Message, partsOf } from "../../conversation/message.ts";
import { type Context, viewMessages } from "../../conversation/view.ts";
import { isStandingText, readStanding, writeStanding } from "../../harnesses/standing-text.ts";
import type { Row } from "./plugin/api.ts";

/** Claude Code adds its reminders again by itself, and would show a rebuilt one as the user's words. */
const REMINDER = /^\s*<system-reminder>/;

const userRow = (text: string): Row => ({ role: "user", text, toolUses: [] });

/** Whether an earlier compaction put this text there. */
export const isOurs = (text: string): boolean => readOpening(text) !== undefined || isStandingText(text);

/** Of the standing context, Claude Code restores all but the skills that were invoked. */
function checkpointRows({ text, standing = "" }: Checkpoint): Row[] {
  const skills = readStanding(standing).filter(({ name }) => name.startsWith("skill "));
  return [...(skills.length > 0 ? [writeStanding(skills, [])] : []), text].map(userRow);
}

function replyRow(message: Message): Row {
  return {
    role: "assistant",
    text: partsOf(message, "text")
      .map(({ text }) => text)
      .join("\n\n"),
    toolUses: partsOf(message, "call").map(({ id, name, input }) => ({ tool_use_id: id, tool: name, input })),
  };
}

function rebuiltRows(message: Message): Row[] {
  const toolResults = partsOf(message, "result").map(({ callId, text, isError }) => ({
    tool_use_id: callId,
    text,
    isError,
  }));
  const said = partsOf(message, "text").filter(({ text }) => !REMINDER.test(text));
  return [
    ...(toolResults.length > 0 ? [{ ...userRow(""), toolResults }] : []),
    ...said.map(({ text }) => userRow(text)),
  ];
}

/**
 * Takes the rows of `messages`, which lie between two replies, off the end of `rows`. It empties `rows` if they don't
 * end that way, since nothing before that point can be placed either.
 */
function takeRows(rows: Row[], messages: readonly Message[]): Row[] | undefined {
  const wanted = new Set(messages.flatMap((message) => partsOf(message, "result").map(({ callId }) => callId)));
  const taken: Row[] = [];
  let isSame = true;
  while (rows.at(-1)?.role === "assistant") rows.pop();
  // A tool may finish before the reply's next call is written, which puts rows of the reply between the results.
  while (isSame && rows.length > 0 && (wanted.size > 0 || rows.at(-1)?.role === "user")) {
    const row = rows.pop();
    if (row?.role !== "user" || isOurs(row.text)) continue;
    taken.unshift(row);
    isSame = (row.toolResults ?? []).every(({ tool_use_id }) => wanted.delete(tool_use_id));
  }
  const said = messages.flatMap((message) => partsOf(message, "text").map(({ text }) => text.trim())).filter(Boolean);
  const isShown = (row: Row): boolean => !!row.toolResults?.length || said.some((text) => row.text.includes(text));
  if (isSame && wanted.size === 0 && taken.some(isShown)) return taken;
  rows.length = 0;
  return undefined;
}

/** The compacted steps that stay because they loaded tools. Only Claude Code's own row of such a result does that. */
function toolLoadRows({ codec, boundary, retained }: Context, present: readonly Row[]): Row[] {
  return viewMessages(codec, boundary, retained).flatMap((reply) => {
    const calls = partsOf(reply, "call").map(({ id }) => id);
    const results = present.filter(({ toolResults }) =>
      toolResults?.some(({ tool_use_id }) => calls.includes(tool_use_id)),
    );
    const isWhole = results.flatMap(({ toolResults = [] }) => toolResults).length === calls.length;
    return calls.length > 0 && isWhole ? [replyRow(reply), ...results] : [];
  });
}

/** The compacted requests that stay for their attachments, which only Claude Code's own rows have. */
function attachmentRows({ retained }: Context, present: readonly Row[]): Row[] {
  const requests = retained.filter(hasAttachments);
  const said = new Set(requests.flatMap((message) => partsOf(message, "text").map(({ text }) => text.trim())));
  const rows = present.filter(({ role, text }) => role === "user" && text.trim() !== "" && said.has(text.trim()));
  return rows.filter((row) => row === rows.find(({ text }) => text === row.text));
}

/** Each reply by itself, and together the messages between two replies. */
function runsOf(messages: readonly Message[]): Message[][] {
  const runs: Message[][] = [];
  for (const message of messages) {
    const last = runs.at(-1);
    if (last && message.role !== "assistant" && last[0]?.role !== "assistant") last.push(message);
    else runs.push([message]);
  }
  return runs;
}

/**
 * A view as the rows that Claude Code is to go on with. What the user and the tools said keeps its own row in `present`
 * where it can, and with it its attachments. Replies are built anew, as their thinking was signed for what is gone.
 */
export function rowsOf(context: Context, present: readonly Row[]): Row[] {
  const { codec, boundary, checkpoint, messages } = context;
  const attached = attachmentRows(context, present);
  const left = present.filter((row) => !attached.includes(row));
  if (messages.at(-1)?.role === "assistant") while (left.at(-1)?.role === "user") left.pop();
  const tail = runsOf(messages)
    .toReversed()
    .map((run) => {
      const seen = viewMessages(codec, boundary, run);
      if (run[0]?.role === "assistant") return seen.map(replyRow);
      const own = takeRows(left, run);
      const isWhole = run.every((message, index) => message === seen[index]);
      return own && isWhole ? own : seen.flatMap(rebuiltRows);
    });
  return [
    ...(checkpoint ? checkpointRows(checkpoint) : []),
    ...attached,
    ...toolLoadRows(context, present),
    ...tail.reverse().flat(),
  ];
}
