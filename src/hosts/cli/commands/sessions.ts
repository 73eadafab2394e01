import type { Command } from "commander";
import { counted, formatCount } from "../../../conversation/text.ts";
import { ThroughlineError } from "../../../error.ts";
import { describeTime } from "../../../session/describe.ts";
import type { ForgetResult, SessionSummary } from "../../../session/forget.ts";
import { addCommand } from "../command.ts";
import { addSessionCommand, findSession, type SessionOptions, sessionId, withSession, withStored } from "../stored.ts";
import { printData } from "../terminal.ts";

const NAMED_HOLDERS = 10;

function table(sessions: readonly SessionSummary[]): string {
  const columns = [
    ["SESSION", ...sessions.map(({ id }) => id)],
    ["OWNER", ...sessions.map(({ owner }) => owner.replace(/\s/g, " "))],
    ["FORMAT", ...sessions.map(({ format }) => format)],
    ["MESSAGES", ...sessions.map(({ messages }) => formatCount(messages).padStart(8))],
    ["UPDATED", ...sessions.map(({ updatedAt }) => describeTime(updatedAt))],
    ["COMPACTIONS", ...sessions.map(({ compactions = 0 }) => formatCount(compactions).padStart(11))],
    ["OPENING", ...sessions.map(({ opening = "" }) => opening)],
  ].filter((cells) => cells.slice(1).some(Boolean));
  const widths = columns.map((cells) => cells.reduce((most, { length }) => Math.max(most, length), 0));
  const line = (row: number): string => columns.map((cells, at) => cells[row]?.padEnd(widths[at] ?? 0)).join("  ");
  return Array.from({ length: sessions.length + 1 }, (_, row) => line(row).trimEnd()).join("\n");
}

function list(options: Omit<SessionOptions, "session">): Promise<void> {
  return withStored(options, async ({ engine }) => {
    const sessions = await engine.sessions({ person: options.owner, details: true });
    await printData(options, sessions, sessions.length > 0 ? table(sessions) : "No sessions yet.");
  });
}

function status(options: SessionOptions): Promise<void> {
  return withSession(options, async (session) => {
    const [{ describeStatus }, found] = await Promise.all([
      import("../../../session/describe-status.ts"),
      session.status(),
    ]);
    await printData(options, found, describeStatus(found));
  });
}

function listUnder(caption: string, keys: ForgetResult["heldBy"]): string[] {
  const names = keys.slice(0, NAMED_HOLDERS).map(({ id }) => `  ${id}`);
  if (keys.length > names.length)
    names.push(`  and ${formatCount(keys.length - names.length)} more, which --json lists`);
  return keys.length > 0 ? [caption, ...names] : [];
}

function describeErasure(what: string, { sessions, messages, shared, heldBy, nested }: ForgetResult): string {
  const spread = sessions.length > 1 ? ` in ${counted(sessions.length, "session")}` : "";
  const count = shared > 0 ? `${counted(shared, "message")} that it wrote, and any` : "the messages";
  return [
    `Forgot ${what}: ${counted(messages, "message")} erased${spread}, with checkpoints and notes.`,
    ...listUnder(`Still stored: ${count} that it began with, in the sessions that share them:`, heldBy),
    ...listUnder("Still stored: the sessions under its id, such as its sub-agents':", nested),
  ].join("\n");
}

async function forget(options: Omit<SessionOptions, "session"> & { readonly session?: string }): Promise<void> {
  const { session, owner: person } = options;
  // An empty name is most likely a shell variable that wasn't set, and would stand for every local session.
  if (session === undefined && !person) {
    throw new ThroughlineError("invalid_input", "Say what to forget, with --session <id> or --owner <name>.");
  }
  await withStored(options, async (opened) => {
    const { engine, missing } = opened;
    const found = session === undefined ? undefined : await findSession(opened, { ...options, session });
    const keys = found ? [found] : await engine.sessions({ person });
    if (keys.length === 0) {
      const remedy = missing
        ? `There is no store at ${missing}. Name it with --store.`
        : "`sessions` lists the owners.";
      throw new ThroughlineError("not_found", `No session belongs to "${person}". ${remedy}`);
    }
    const result = await engine.forget(keys);
    const data = { id: found?.id, owner: found?.owner ?? person, ...result };
    await printData(options, data, describeErasure(`"${session ?? person}"`, result));
  });
}

export function addSessions(program: Command): void {
  addCommand(program, "sessions", "List the stored sessions, the latest first")
    .option("--owner <name>", "only this owner's")
    .option("--json", "print JSON")
    .action(list);
  addSessionCommand(program, "status", "Show how full a session's context is").action(status);
  addCommand(program, "forget", "Erase a conversation, or all of a person's, for good")
    .option("--session <id>", "the conversation", sessionId)
    .option("--owner <name>", "whose it is; without --session, all of this person's, under any credential")
    .option("--json", "print JSON")
    .action(forget);
}
