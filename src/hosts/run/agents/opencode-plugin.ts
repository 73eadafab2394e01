// Runs inside OpenCode, which takes every export for a plugin.
import { WINDOW_HEADER } from "../../../harnesses/clients/opencode.ts";
import { MCP_PATH, pathTo } from "../paths.ts";

export interface PluginOptions {
  readonly proxy: string;
  readonly upstream?: string;
}

interface Config {
  compaction?: object;
  mcp?: object;
}

interface ModelCall {
  readonly model: { readonly limit?: { readonly context?: number; readonly input?: number } };
}

interface Hooks {
  config(config: Config): Promise<void>;
  "chat.headers"(call: ModelCall, output: { readonly headers: Record<string, string> }): Promise<void>;
}

/** Every provider and login ends in the global `fetch`, by which time the URL and the credentials are final. */
function redirectModelCalls({ proxy, upstream }: PluginOptions): void {
  const send = globalThis.fetch;
  const redirected: typeof fetch = (input, init) => {
    const request = input instanceof Request ? input : undefined;
    const { href, origin, pathname, search } = new URL(request?.url ?? String(input));
    const isModelCall = new Headers(init?.headers ?? request?.headers).has(WINDOW_HEADER);
    if (!isModelCall || href.startsWith(proxy)) return send(input, init);
    const url = proxy + pathTo(upstream ?? origin) + pathname + search;
    return send(request ? new Request(url, request) : url, init);
  };
  globalThis.fetch = Object.assign(redirected, send);
}

export default async function throughline(_context: unknown, options: PluginOptions): Promise<Hooks> {
  redirectModelCalls(options);
  return {
    async config(config) {
      config.compaction = { ...config.compaction, auto: false, prune: false };
      config.mcp = { ...config.mcp, throughline: { type: "remote", url: options.proxy + MCP_PATH, oauth: false } };
    },
    async "chat.headers"({ model: { limit } }, { headers }) {
      headers[WINDOW_HEADER] = String(limit?.input || limit?.context || 0);
    },
  };
}
