import type { Profile } from "./profile.ts";
import { claudeCode } from "./profiles/claude-code.ts";
import { cline } from "./profiles/cline.ts";
import { codex } from "./profiles/codex.ts";
import { geminiCli } from "./profiles/gemini-cli.ts";
import { openClaw } from "./profiles/openclaw.ts";
import { openCode } from "./profiles/opencode.ts";
import { pi } from "./profiles/pi.ts";
import { textTools } from "./profiles/text-tools.ts";

/** Claude Code comes after those that borrow its marks, and OpenClaw last, since it may wrap what another wrote. */
export const PROFILES: readonly Profile[] = [codex, geminiCli, openCode, pi, cline, textTools, claudeCode, openClaw];

/** One pattern that matches where any profile's does. It has `flags` in place of their own. */
export function anyProfile(pick: (profile: Profile) => RegExp | readonly RegExp[] | undefined, flags = ""): RegExp {
  const sources = PROFILES.flatMap((profile) => pick(profile) ?? []).map(({ source }) => source);
  return new RegExp(`(?:${sources.join("|")})`, flags);
}
