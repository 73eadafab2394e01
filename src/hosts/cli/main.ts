#!/usr/bin/env node
import module from "node:module";
import { Command } from "commander";
import { ThroughlineError } from "../../error.ts";
import { VERSION } from "../version.ts";
import { addChat } from "./commands/chat.ts";
import { addCleanup } from "./commands/cleanup.ts";
import { addCompact } from "./commands/compact.ts";
import { addExport } from "./commands/export.ts";
import { addImport } from "./commands/import.ts";
import { addInspect } from "./commands/inspect.ts";
import { addInstall } from "./commands/install.ts";
import { addMcp } from "./commands/mcp.ts";
import { addPins } from "./commands/pins.ts";
import { addRecall } from "./commands/recall.ts";
import { addRevisions } from "./commands/revisions.ts";
import { addRun } from "./commands/run.ts";
import { addSavings } from "./commands/savings.ts";
import { addServe } from "./commands/serve.ts";
import { addSessions } from "./commands/sessions.ts";
import { tell, watchOutput } from "./terminal.ts";

// Node has this from version 22 on.
module.enableCompileCache?.();
watchOutput();

const program = new Command("throughline")
  .description("Keeps an LLM conversation going past its context window.")
  .version(VERSION)
  .showSuggestionAfterError();

addCompact(program);
addImport(program);
addExport(program);
addRun(program);
addServe(program);
addSessions(program);
addRecall(program);
addPins(program);
addRevisions(program);
addInspect(program);
addSavings(program);
addCleanup(program);
addMcp(program);
addChat(program);
addInstall(program);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof ThroughlineError)) throw error;
  tell(`throughline: ${error.message}`);
  process.exitCode = 1;
}
