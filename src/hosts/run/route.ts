import type { IncomingMessage } from "node:http";
import { TOKEN_HEADER } from "../proxy/access.ts";
import type { Launch } from "./launch.ts";
import { splitPath } from "./paths.ts";

const TOKEN_IN_PATH = /^\/key\/([\w-]+)/;

export const privateUrl = (origin: string, token: string): string => `${origin}/key/${token}`;

/**
 * Rewrites a request into what its agent would have sent to the provider, with the token in its header for the proxy
 * to check. Returns the provider's origin, or undefined for a path of the proxy's own.
 */
export function route(request: IncomingMessage, launch: Launch | undefined): URL | undefined {
  const [prefix = "", token] = TOKEN_IN_PATH.exec(request.url ?? "") ?? [];
  if (token) request.headers[TOKEN_HEADER] = token;
  request.url = request.url?.slice(prefix.length);

  const { base, rest = "" } = splitPath(request.url ?? "") ?? {};
  if (base === undefined || !/^(?:[/?]|$)/.test(rest)) return undefined;
  const target = URL.parse((launch?.redirect?.(request.headers, base) ?? base) + rest);
  if (!target || !/^https?:$/.test(target.protocol)) return undefined;
  request.url = target.pathname + target.search;
  return new URL(target.origin);
}
