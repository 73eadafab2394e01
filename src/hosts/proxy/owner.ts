import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { stringOf } from "../../formats/fields.ts";
import { credentialsIn } from "./access.ts";
import { objectIn } from "./bodies.ts";

export const OWNER_HEADER = "x-throughline-owner";

const LONGEST_NAME = 256;
const KEPT_OF_ODD_NAME = 64;
const UNPRINTABLE = /[\p{Cc}\p{Cs}]/gu;
const CLAUDE_CODE_USER = /^(user_[\da-f]+_account_[\da-f-]*)_session_[\w-]+$/;

/** Whose sessions a request may see. */
export interface Ownership {
  readonly owner: string;
  /** Where the conversation is if it was stored before users had names. */
  readonly formerOwner?: string;
}

const fingerprint = (value: unknown): string => hash("sha256", JSON.stringify(value)).slice(0, 32);

/** A one-way hash of a request's credentials, whichever headers they come in. */
export function credentialOf(headers: IncomingHttpHeaders, url: URL): string {
  const credentials = credentialsIn(headers, url);
  return credentials.length === 0 ? "anonymous" : `key-${fingerprint(["throughline owner", ...credentials])}`;
}

/** A name that any store can hold and a terminal can show. Different names stay different. */
function storable(name: string): string {
  if (name.length <= LONGEST_NAME && name.search(UNPRINTABLE) < 0) return name;
  return `${name.slice(0, KEPT_OF_ODD_NAME).replace(UNPRINTABLE, "_")}~${fingerprint(name)}`;
}

/** Claude Code's user id, in either of its spellings, also names the run, which is new after a fork or a restart. */
function withoutRun(user: string): string {
  const { device_id: device, account_uuid: account, session_id: run } = objectIn(user.slice(0, 1_024)) ?? {};
  if (stringOf(device) && run) return `user_${device}_account_${stringOf(account)}`;
  return CLAUDE_CODE_USER.exec(user)?.[1] ?? user;
}

/** Node reads a header as Latin-1, which is how `fetch` writes it. Most other clients write UTF-8. */
function nameInHeader(headers: IncomingHttpHeaders): string {
  const text = stringOf(headers[OWNER_HEADER]);
  const bytes = Buffer.from(text, "latin1");
  return isUtf8(bytes) ? bytes.toString() : text;
}

export interface Caller {
  readonly headers: IncomingHttpHeaders;
  readonly url: URL;
  /** The end user that the body names. */
  readonly user?: string;
}

/** `<credential>/<name>`, or the credential if nobody is named. A proxy with a `soleOwner` serves nobody else. */
export function ownershipOf({ headers, url, user }: Caller, soleOwner: string | undefined): Ownership {
  const credential = credentialOf(headers, url);
  if (soleOwner !== undefined) return { owner: storable(soleOwner), formerOwner: credential };
  const name = nameInHeader(headers) || (user && withoutRun(user));
  return name ? { owner: `${credential}/${storable(name)}`, formerOwner: credential } : { owner: credential };
}
