export const MCP_PATH = "/throughline/mcp";
export const TOOLS_PATH = "/throughline/tools";

const FORWARDED = /^\/to\/([\w-]+)(.*)$/s;

/** The path under which the proxy stands for a base URL. An agent may use several providers, so each request says. */
export function pathTo(base: string): string {
  return `/to/${Buffer.from(base.replace(/\/+$/, "")).toString("base64url")}`;
}

/** The base URL that a path stands for, and what follows it. */
export function splitPath(path: string): { base: string; rest: string } | undefined {
  const [, encoded, rest = ""] = FORWARDED.exec(path) ?? [];
  return encoded === undefined ? undefined : { base: Buffer.from(encoded, "base64url").toString(), rest };
}

export const withoutVersion = (base: string): string => base.replace(/\/v1(?:beta)?\/*$/, "");
