import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isLoopback } from "../../models/network-proxy.ts";
import type { Problem } from "./protocol.ts";

export interface Access {
  /** Every request but a health check has to bring it. */
  readonly token?: string;
  /** Origins whose pages may call the proxy, besides those on this machine. */
  readonly allowOrigins?: readonly string[];
}

export const TOKEN_HEADER = "x-throughline-token";
/** Not every name with "key" or "token": one that changes with each request would give each a new owner. */
const CREDENTIAL =
  /(?:authorization|(?:api|access|auth|bearer)[-_]?(?:key|token)|(?:subscription|virtual|litellm|functions)[-_]key|secret(?:[-_]key)?|^(?:x-)?(?:key|token))$/i;

const bare = (value: unknown): string => String(value).replace(/^Bearer +/i, "");
const digest = (text: string): Buffer => hash("sha256", text, "buffer");

/** A client that can set nothing but an API key may send the token as that. */
function carriesToken([name, value]: [string, unknown], token: string | undefined): boolean {
  if (token === undefined || (name !== TOKEN_HEADER && !CREDENTIAL.test(name))) return false;
  return timingSafeEqual(digest(bare(value)), digest(token));
}

/**
 * A web page can reach a loopback port under its own origin, or under its own name once that resolves to 127.0.0.1.
 * With a token the name doesn't matter, since the page doesn't know the token.
 */
export function foreignCaller(headers: IncomingHttpHeaders, { token, allowOrigins = [] }: Access): Problem | undefined {
  const { host = "localhost", origin } = headers;
  const isLocal = (url: string): boolean => isLoopback(URL.parse(url)?.hostname ?? "");
  if (token === undefined && !isLocal(`http://${host}`)) {
    const message = "Throughline answers only to a loopback host name. To use another, start it with an access token.";
    return { status: 403, code: "foreign_host", message };
  }
  if (origin === undefined || isLocal(origin) || allowOrigins.includes(origin)) return undefined;
  const message = "Throughline refuses requests from this origin. To let it in, name it with --allow-origin.";
  return { status: 403, code: "foreign_origin", message };
}

export function missingToken(headers: IncomingHttpHeaders, { token }: Access): Problem | undefined {
  if (token === undefined || Object.entries(headers).some((header) => carriesToken(header, token))) return undefined;
  const message = `Throughline's access token is missing or wrong. Send it in the ${TOKEN_HEADER} header.`;
  return { status: 401, code: "invalid_access_token", message };
}

export function withoutToken(headers: IncomingHttpHeaders, { token }: Access): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter((header) => header[0] !== TOKEN_HEADER && !carriesToken(header, token)),
  );
}

export function credentialsIn(headers: IncomingHttpHeaders, url: URL): string[] {
  const sent = Object.entries(headers).flatMap(([name, value]) => (CREDENTIAL.test(name) ? bare(value) : []));
  const inQuery = [...url.searchParams].flatMap(([name, value]) => (CREDENTIAL.test(name) ? value : []));
  return [...new Set([...sent, ...inQuery])].filter(Boolean).sort();
}
