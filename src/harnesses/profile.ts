/** A block of standing context. It counts only where it opens a text that the harness sent, or follows another. */
export interface StandingRule {
  /** What it is. With the first group of `opening` it is the block's name, and a later block of that name replaces it. */
  readonly name: string;
  readonly opening: RegExp;
  /** Without it, the block is the rest of the text. */
  readonly closing?: string;
  /** It counts only before the assistant's first reply. */
  readonly atStart?: boolean;
  /** It lifts the block of its name, and is not kept itself. */
  readonly lifts?: boolean;
}

/**
 * What a tool does. `look` changes nothing and has no file worth listing, `ask` puts a question to the user, `plan`
 * asks them to approve one, `skill` loads instructions, and `task` edits one step of a to-do list.
 */
export type ToolKind = "look" | "read" | "edit" | "shell" | "ask" | "plan" | "skill" | "task" | "agent";

/** How work that goes on in the background looks. The first group of `running` and `notice` is the job's handle. */
export interface JobRules {
  /** In the start of a result. */
  readonly running: RegExp;
  /** In the start of the result of a later call that names the handle. */
  readonly ended: RegExp;
  /** A message of the harness's own that reports the end. Its second group is the outcome. It is global. */
  readonly notice?: RegExp;
}

/** The output of a tool that came in the user's role. */
export interface Observation {
  readonly tool?: string;
  /** The path or command that the tool was called with. */
  readonly subject?: string;
  readonly output: string;
}

/** What is known about one harness. */
export interface Profile {
  readonly name: string;
  /** A harness that it runs inside or is built on, whose patterns apply too. */
  readonly alongside?: string;
  /** What only this harness writes: in a user's message, at the start of its system prompt, and as a tool's name. */
  readonly marks: { readonly text?: RegExp; readonly prompt?: RegExp; readonly tool?: RegExp };

  /** The names of tags that it wraps around its own text. Any other tag is the user's. */
  readonly tags?: readonly RegExp[];
  /** The opening of another kind of block that it adds, and the text that closes such a block. */
  readonly block?: { readonly opening: RegExp; readonly closing: (opening: string) => string };
  /** Openings of texts that it wrote from end to end. */
  readonly notices?: readonly RegExp[];
  /** Lines and blocks that it puts around what was typed. Each pattern is global. */
  readonly wrapping?: readonly RegExp[];
  /** What follows the last such line is the user's; what comes before is context. */
  readonly requestMark?: RegExp;
  /** From this line on, the rest is context. */
  readonly contextMark?: RegExp;
  /** What the user typed, if the harness marks that in this text, as in the record of a slash command. */
  readonly typedWithin?: (text: string) => string | undefined;
  /** Reads a message in the user's role that is really the output of a tool. */
  readonly observation?: (text: string) => Observation | undefined;

  readonly standing?: readonly StandingRule[];
  /** Its own tools. Only their results are believed to hold the user's feedback or a skill. */
  readonly tools?: Readonly<Partial<Record<ToolKind, RegExp>>>;
  /** How a result opens when the user refused the call, and how it opens up to the words that they refused it with. */
  readonly refusal?: RegExp;
  readonly feedback?: RegExp;
  /** How the result of a `plan` tool opens when the user agreed. */
  readonly approval?: RegExp;
  /** How the result of a change to a file reads when it worked. */
  readonly saved?: RegExp;
  /** What it puts around a tool's output, which says nothing. The pattern is global. */
  readonly envelope?: RegExp;
  /** Rewrites a result that holds commands' output as data into the plain text that its other tools return. */
  readonly plainResult?: (text: string) => string;
  readonly jobs?: JobRules;
  /** Where its own text names the working folder, in the first group. */
  readonly folder?: RegExp;
  readonly branch?: RegExp;

  /** How it introduces a summary of its own. */
  readonly summaryPreface?: RegExp;
  /** The line that opens its orders to the agent, after such a summary. */
  readonly summaryOrders?: RegExp;
}
