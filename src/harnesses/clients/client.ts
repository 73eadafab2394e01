/** A request header by its name in lower case, or "" if there is none. */
export type HeaderReader = (name: string) => string;

/** What a coding agent's headers say about one of its model calls. */
export interface ClientCall {
  /** The conversation. A sub-agent has one of its own. */
  readonly session?: string;
  readonly isSubAgent?: boolean;
  /** It serves the client, as a title or a suggestion does, and its reply never joins the conversation. */
  readonly isSideCall?: boolean;
  /** Every turn of a conversation offers tools, so a request without them is a side call, whatever its history. */
  readonly alwaysOffersTools?: boolean;
  /** The most that the client lets a conversation grow to. */
  readonly window?: number;
}

/** Undefined for another client's request. */
export type Client = (header: HeaderReader, model: string) => ClientCall | undefined;
