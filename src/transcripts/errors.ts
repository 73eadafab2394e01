import { type ErrorCode, ThroughlineError } from "../error.ts";

export interface Location {
  readonly file: string;
  readonly line?: number;
}

export function located({ file, line }: Location, text: string): string {
  return line === undefined ? `${file}: ${text}` : `${file}, line ${line}: ${text}`;
}

export function inputError(
  at: Location,
  text: string,
  code: ErrorCode = "invalid_input",
  cause?: unknown,
): ThroughlineError {
  return new ThroughlineError(code, located(at, text), { details: at, cause });
}

/** For a file that may be perfectly sound. `detail` says what set it apart from the nearest known format. */
export function unknownFormat(at: Location, detail?: string): ThroughlineError {
  return inputError(
    at,
    `this kind of file is unsupported: it is not a conversation in a known format${detail ? ` (${detail})` : ""}. ` +
      "Give a log of Claude Code, Codex, pi, OpenClaw, OpenCode, Gemini CLI or Cline, or JSON with a list of messages.",
  );
}

export function tooLarge(at: Location, what: string, limit: string): ThroughlineError {
  return inputError(at, `${what} is over the limit of ${limit}. Split it, or remove what is not needed.`, "too_large");
}
