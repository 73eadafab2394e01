import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { isReadable } from "./bodies.ts";
import type { Listener } from "./exchange.ts";
import type { Framing } from "./protocol.ts";
import { endToEnd, forDecodedBody, type HttpBody } from "./upstream.ts";

export interface RelayOptions {
  readonly framing: Framing;
  readonly signal: AbortSignal;
  /** Called before anything is written to the client. */
  readonly delivered?: () => void;
  /** The proxy asked for the usage report, so the client doesn't expect one. */
  readonly hidesUsage?: boolean;
}

/** A client that has heard nothing for much longer than this may give up, so a slow stream's opening is let go. */
const LONGEST_HOLD_MILLISECONDS = 20_000;

/**
 * Passes one attempt's response on. It holds back a stream's opening until content follows, so that the attempt can
 * still be repeated, and the close of every response until `release`, so that the reply can be stored first.
 */
export class Relay implements Listener {
  readonly #client: ServerResponse;
  readonly #options: RelayOptions;
  #upstream: HttpBody | undefined;
  #whole: Buffer | undefined;
  #held = "";
  /** What is held includes the end of the reply. */
  #closing = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(client: ServerResponse, options: RelayOptions) {
    this.#client = client;
    this.#options = options;
  }

  head(response: HttpBody): void {
    this.#upstream = response;
    response.once("close", () => clearTimeout(this.#timer));
    const { statusCode = 0, headers } = response;
    if (statusCode < 300 && this.#options.framing.isStream(headers["content-type"], "")) this.#limitHolding();
  }

  whole(bytes: Buffer): void {
    this.#whole = bytes;
  }

  async events(events: Parameters<Listener["events"]>[0]): Promise<void> {
    let ready = "";
    for (const { text, kind } of events) {
      if (kind === "usage" && this.#options.hidesUsage) continue;
      this.#held += text;
      if (kind !== "opening") this.#closing = kind !== "content";
      const flows = kind === "content" || ready !== "" || this.#client.headersSent;
      if (this.#closing || !flows) continue;
      ready += this.#held;
      this.#held = "";
    }
    if (ready && !this.#write(ready)) await once(this.#client, "drain", { signal: this.#options.signal });
    this.#limitHolding();
  }

  /** Sends what was held back, and ends the response. */
  release(): void {
    this.#open(this.#whole && { "content-length": this.#whole.length });
    this.#client.end(this.#whole ?? this.#held);
  }

  #limitHolding(): void {
    if (this.#client.headersSent || this.#upstream?.closed) return;
    this.#timer ??= setTimeout(() => this.#stopHolding(), LONGEST_HOLD_MILLISECONDS);
  }

  #stopHolding(): void {
    if (this.#closing || this.#client.headersSent) return;
    this.#write(this.#held);
    this.#held = "";
  }

  #write(text: string): boolean {
    this.#open();
    return this.#client.write(text);
  }

  #open(more?: object): void {
    if (this.#client.headersSent) return;
    this.#options.delivered?.();
    const { statusCode = 502, headers = {} } = this.#upstream ?? {};
    const passed = this.#upstream && isReadable(this.#upstream) ? forDecodedBody(headers) : endToEnd(headers);
    this.#client.writeHead(statusCode, { ...passed, ...this.#client.getHeaders(), ...more });
  }
}
