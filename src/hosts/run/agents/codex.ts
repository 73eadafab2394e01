import type { IncomingHttpHeaders } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { ThroughlineError } from "../../../error.ts";
import { fieldAt, stringOf } from "../../../formats/fields.ts";
import { TOKEN_HEADER } from "../../proxy/access.ts";
import { readSettings } from "../../settings-file.ts";
import { usesOf } from "../arguments.ts";
import type { Launch, Setting } from "../launch.ts";
import { MCP_PATH, pathTo } from "../paths.ts";

type Lookup = (key: string) => unknown;

const API = "https://api.openai.com/v1";
const CHATGPT = "https://chatgpt.com/backend-api/codex";
const TOKEN_VARIABLE = "THROUGHLINE_RUN_TOKEN";
/** It compacts at this share of its window, however high its own limit is set. */
const COMPACTS_AT = 0.9;
const LOCAL_PORTS = new Map([
  ["ollama", "11434"],
  ["lmstudio", "1234"],
]);

/** A value that isn't TOML is taken as text. */
function overrideIn(assignment: string): unknown {
  const [key = "", value = ""] = assignment.split(/=(.*)/s);
  let parsed: unknown;
  try {
    parsed = parseToml(`value = ${value}`).value;
  } catch {
    parsed = value.trim();
  }
  return key.split(".").reduceRight((inner, name) => ({ [name.trim()]: inner }), parsed);
}

/** Looks up a dotted key as Codex does: on the command line, in the profile, and then in the config files. */
function configOf(args: readonly string[]): Lookup {
  const home = process.env.CODEX_HOME || join(homedir(), ".codex");
  const profile = usesOf(args, "-p", "--profile").at(-1)?.value;
  const files = [
    "/etc/codex/config.toml",
    ...(args.includes("--ignore-user-config") ? [] : [join(home, "config.toml")]),
    ...(profile ? [join(home, `${profile}.config.toml`)] : []),
  ];
  const layers = [
    ...files.map((path) => readSettings(path, parseToml)),
    ...usesOf(args, "-c", "--config").map(({ value }) => overrideIn(value)),
  ];
  return (key) => layers.map((layer) => fieldAt(layer, key.split("."))).findLast((value) => value !== undefined);
}

interface Connection extends Pick<Launch, "env" | "redirect"> {
  readonly overrides: Record<string, unknown>;
}

/** With no base URL of the user's, the login decides where a request goes. */
const byLogin = (headers: IncomingHttpHeaders): string => (headers["chatgpt-account-id"] ? CHATGPT : API);

/**
 * A provider of our own would hide the user's sessions from `resume`, and the built-in one can't be given a header.
 * It does send `OPENAI_PROJECT` as one, so that carries the token, and the user's value is put back.
 */
function builtIn(base: string | undefined, { proxy }: Setting): Connection {
  const { OPENAI_PROJECT: project = "" } = process.env;
  return {
    overrides: {
      openai_base_url: proxy.origin + pathTo(base ?? API),
      "shell_environment_policy.set.OPENAI_PROJECT": project,
    },
    env: { OPENAI_PROJECT: proxy.token },
    redirect(headers, asked) {
      headers[TOKEN_HEADER] = headers["openai-project"] ?? "";
      if (project) headers["openai-project"] = project;
      else delete headers["openai-project"];
      return base ? asked : byLogin(headers);
    },
  };
}

function custom(name: string, base: string | undefined, { proxy }: Setting): Connection {
  return {
    overrides: {
      [`model_providers.${name}.base_url`]: proxy.origin + pathTo(base ?? API),
      [`model_providers.${name}.env_http_headers.${TOKEN_HEADER}`]: TOKEN_VARIABLE,
    },
    env: {},
    redirect: (headers, asked) => (base ? asked : byLogin(headers)),
  };
}

function local(base: string, { proxy }: Setting): Connection {
  return {
    overrides: {},
    env: { CODEX_OSS_BASE_URL: `${proxy.privateUrl + pathTo(base.replace(/\/v1\/*$/, ""))}/v1` },
  };
}

function connect(config: Lookup, setting: Setting): Connection {
  const { args, upstream } = setting;
  const given = upstream && new URL(upstream).pathname === "/" ? new URL("/v1", upstream).href : upstream;
  const localProvider = usesOf(args, "--local-provider").at(-1)?.value ?? stringOf(config("oss_provider"));
  const name = args.includes("--oss") ? localProvider : stringOf(config("model_provider")) || "openai";
  if (name === "openai") return builtIn(given ?? (stringOf(config("openai_base_url")) || undefined), setting);

  const { CODEX_OSS_BASE_URL, CODEX_OSS_PORT = LOCAL_PORTS.get(name) } = process.env;
  if (LOCAL_PORTS.has(name)) return local(given ?? CODEX_OSS_BASE_URL ?? `http://localhost:${CODEX_OSS_PORT}`, setting);
  if (name && config(`model_providers.${name}.name`) !== undefined) {
    return custom(name, given ?? (stringOf(config(`model_providers.${name}.base_url`)) || undefined), setting);
  }
  const remedy = "Use OpenAI, --oss with --local-provider, or a provider that config.toml defines.";
  throw new ThroughlineError("invalid_config", `Codex's provider "${name}" can't use the proxy. ${remedy}`);
}

export function codex(setting: Setting): Launch {
  const { args, proxy, window } = setting;
  const config = configOf(args);
  const { overrides, env, redirect } = connect(config, setting);
  const ownWindow = Number(config("model_context_window")) || undefined;
  const ours = Object.entries({
    ...overrides,
    model_auto_compact_token_limit: 100_000_000,
    ...(window && { model_context_window: Math.max(Math.ceil(window / COMPACTS_AT), ownWindow ?? 272_000) }),
    "mcp_servers.throughline.url": proxy.origin + MCP_PATH,
    "mcp_servers.throughline.bearer_token_env_var": TOKEN_VARIABLE,
    // Otherwise the model isn't told of the tools until it searches for them.
    "mcp_servers.throughline.omit_tools_from": ["deferred"],
  }).flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`]);
  // A subcommand's `-c` options replace those before it, so ours go after the user's last.
  const place = usesOf(args, "-c", "--config").at(-1)?.end ?? 0;
  return {
    args: args.toSpliced(place, 0, ...ours),
    env: { ...env, [TOKEN_VARIABLE]: proxy.token },
    window: ownWindow && Math.floor(ownWindow * COMPACTS_AT),
    redirect,
  };
}
