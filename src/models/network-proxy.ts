import type { Dispatcher } from "undici";
import { ThroughlineError } from "../error.ts";

const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost|127(?:\.\d{1,3}){3}|\[?::1\]?)$/i;

export const isLoopback = (hostname: string): boolean => LOOPBACK.test(hostname);

/** As with curl, the name may be in either case, and the scheme may be left out. */
function proxyIn(name: string): string {
  const value = (process.env[name] || process.env[name.toUpperCase()] || "").trim();
  return value === "" || value.includes("://") ? value : `http://${value}`;
}

let agent: Promise<Dispatcher> | undefined;

/**
 * What sends a request to `url` as HTTPS_PROXY, HTTP_PROXY and NO_PROXY say. Undefined when no proxy is set, and for
 * this machine, which another could not reach. It sets no deadline on an answer.
 */
export function proxyDispatcher({ hostname }: URL): Promise<Dispatcher> | undefined {
  const httpProxy = proxyIn("http_proxy");
  const httpsProxy = proxyIn("https_proxy");
  if (!(httpProxy || httpsProxy) || isLoopback(hostname) || hostname === "0.0.0.0") return undefined;
  agent ??= import("undici").then(({ EnvHttpProxyAgent }) => {
    if (![httpProxy, httpsProxy].every((proxy) => proxy === "" || URL.canParse(proxy))) {
      throw new ThroughlineError(
        "invalid_config",
        "HTTPS_PROXY and HTTP_PROXY must be URLs such as http://proxy:3128.",
      );
    }
    return new EnvHttpProxyAgent({ httpProxy, httpsProxy, headersTimeout: 0, bodyTimeout: 0 });
  });
  return agent;
}

/** `fetch`, through the network's proxy where there is one. */
export async function proxiedFetch(url: URL, init: RequestInit): Promise<Response> {
  const dispatcher = await proxyDispatcher(url);
  // Node's types describe its own copy of undici.
  return fetch(url, dispatcher ? ({ ...init, dispatcher } as unknown as RequestInit) : init);
}
