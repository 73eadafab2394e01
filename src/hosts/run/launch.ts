import type { IncomingHttpHeaders } from "node:http";
import type { RecallToolNames } from "../../index.ts";

/** What an agent is started with. */
export interface Setting {
  /** The user's own arguments. */
  readonly args: readonly string[];
  /** `--upstream`, which stands in for the provider that the agent would have called. */
  readonly upstream?: string;
  /** `--window`, or the config's. */
  readonly window?: number;
  readonly proxy: Addresses;
  /** Writes a file into a folder that only the user can read and that goes with the run. Returns its path. */
  save(name: string, text: string): string;
}

/** Other local users can read a command line, so the token and a URL that holds it must stay out of one. */
export interface Addresses {
  readonly token: string;
  /** The proxy's own origin, for a client that sends the token in a header. */
  readonly origin: string;
  /** The same with the token in its path. */
  readonly privateUrl: string;
}

/** How to start an agent so that it goes through the proxy. */
export interface Launch {
  readonly args: readonly string[];
  /** Added to the user's environment. */
  readonly env: Readonly<Record<string, string>>;
  /** The window that the user has set in the agent. */
  readonly window?: number;
  /** What a checkpoint should tell the model to call, where recall is not among the request's tools. */
  readonly recall?: RecallToolNames;
  /** Sees each model request first, and may change its headers. Returns the base URL that it is really meant for. */
  redirect?(headers: IncomingHttpHeaders, base: string): string;
}

export type Agent = (setting: Setting) => Launch;
