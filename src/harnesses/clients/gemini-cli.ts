import type { Client } from "./client.ts";

/** It compacts by itself at half of 1,048,576 tokens. */
const WINDOW = 520_000;

/** Its history opens with the date, the folder's files and the rules, as they are when it starts or resumes. */
export const SESSION_CONTEXT = /^<session_context>\s+This is the Gemini CLI/;

/** No header names its session. */
export const geminiCli: Client = (header) =>
  header("user-agent").startsWith("GeminiCLI") ? { window: WINDOW, alwaysOffersTools: true } : undefined;
