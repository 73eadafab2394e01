import { finished } from "node:stream/promises";
import type { Command } from "commander";
import { hasCode, ThroughlineError } from "../../../error.ts";
import type { Session } from "../../../index.ts";
import type { Handles, RecallTool } from "../../../recall/tools.ts";
import { addCommand } from "../command.ts";
import { findSession, type Opened, OWNER_HELP, type SessionOptions, sessionId, withStored } from "../stored.ts";
import { warn } from "../terminal.ts";

async function serve<Source>(
  tools: readonly RecallTool<Source>[],
  open: () => Source | Promise<Source>,
): Promise<void> {
  const [{ serveStdio }, { recallServer }] = await Promise.all([
    import("@modelcontextprotocol/server/stdio"),
    import("../../mcp/server.ts"),
  ]);
  const server = serveStdio(() => recallServer(tools, open), { onerror: (error) => warn(error.message) });
  await finished(process.stdin).finally(() => server.close());
}

async function serveSession(opened: Opened, options: SessionOptions): Promise<void> {
  let session: Session | undefined;
  const open = async (): Promise<Session> => {
    session ??= await findSession(opened, options);
    return session;
  };
  // An agent starts its tools before its first turn, and that turn is what starts its session.
  await open().catch((error: unknown) => {
    if (opened.missing || !hasCode(error, "not_found")) throw error;
    warn(`${error.message} The tools will work once it exists.`);
  });
  await serve((await import("../../../recall/tools.ts")).RECALL_TOOLS, open);
}

async function run({ session, ...options }: Omit<SessionOptions, "session"> & { session?: string }): Promise<void> {
  if (session !== undefined) return withStored(options, (opened) => serveSession(opened, { ...options, session }));
  if (options.owner !== undefined) throw new ThroughlineError("invalid_input", "--owner goes with --session.");
  const { HANDLE_TOOLS } = await import("../../../recall/tools.ts");
  await withStored(options, async (opened) => {
    if (!opened.missing) return serve<Handles>(HANDLE_TOOLS, () => opened.engine);
    // The agent may start this before the proxy or plugin has made the store, so each call looks for it again.
    warn(`There is no store at ${opened.missing}. The tools will work once it exists.`);
    const late = HANDLE_TOOLS.map((tool) => ({
      ...tool,
      run: (_: unknown, input: unknown) => withStored(options, ({ engine }) => tool.run(engine, input)),
    }));
    return serve(late, () => undefined);
  });
}

export function addMcp(program: Command): void {
  addCommand(program, "mcp", "Serve the recall tools over MCP, on standard input and output")
    .option("--session <id>", "serve this session, in place of whichever a call's handle names", sessionId)
    .option("--owner <name>", OWNER_HELP)
    .action(run);
}
