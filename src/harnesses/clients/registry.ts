import { claudeCode } from "./claude-code.ts";
import type { Client } from "./client.ts";
import { codex } from "./codex.ts";
import { geminiCli } from "./gemini-cli.ts";
import { openCode } from "./opencode.ts";

const CLIENTS = [claudeCode, codex, openCode, geminiCli];

export const anyClient: Client = (header, model) => CLIENTS.map((client) => client(header, model)).find(Boolean);
