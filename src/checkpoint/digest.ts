import { type Message, partsOf, proseOf } from "../conversation/message.ts";
import { type Attribution, attribute } from "../harnesses/attribute.ts";
import { bodyOfSummary, isRecordedSummary } from "../harnesses/recorded-summary.ts";
import { updateStanding } from "../harnesses/standing.ts";
import type { StandingBlock } from "../harnesses/standing-text.ts";
import { typedText } from "../harnesses/typed.ts";
import { type Fingerprint, learnSecrets, withoutSecrets } from "../secrets/known.ts";
import { type Note, reopened, withNote } from "./notes.ts";
import { NO_PROPOSALS, type Proposals, withProposal } from "./proposals.ts";
import { shownProse, withReply } from "./replies.ts";
import type { Line } from "./sections.ts";
import { addWords, NO_WORDS, type Words } from "./words/words.ts";
import { updateWork } from "./work/update.ts";
import { NO_WORK, type Work } from "./work/work.ts";

/** Raise it when a digest's shape changes, or what the same messages yield. Stored digests are then rebuilt. */
export const DIGEST_VERSION = 9;

/** All that code keeps of the messages up to `through`. Plain JSON, bounded in size, and free of credentials. */
export interface Digest {
  /** The `DIGEST_VERSION` that made it. Release 0.1.0 stored none. */
  readonly version: number;
  readonly through: number;
  /** The last message that the user typed. */
  readonly asked: number;
  readonly words: Words;
  readonly notes: readonly Note[];
  readonly replies: readonly Line[];
  readonly proposals: Proposals;
  readonly work: Work;
  readonly secrets?: readonly Fingerprint[];
  readonly attribution?: Attribution;
  /** Like the system prompt, it is held as it came, with any credential in it. */
  readonly standing?: readonly StandingBlock[];
}

export const EMPTY_DIGEST: Digest = {
  version: DIGEST_VERSION,
  through: 0,
  asked: 0,
  words: NO_WORDS,
  notes: [],
  replies: [],
  proposals: NO_PROPOSALS,
  work: NO_WORK,
};

interface Draft {
  asked: number;
  notes: readonly Note[];
  replies: readonly Line[];
}

function addProse(draft: Draft, message: Message, secrets: readonly Fingerprint[]): void {
  const { seq, role } = message;
  // Notes are rewritten, after which a secret might not be found.
  const prose = withoutSecrets(role === "assistant" ? shownProse(message) : proseOf(message), secrets);
  if (!prose) return;
  const typed = role === "user" && typedText(message) !== "";
  if (typed) draft.asked = seq;
  if (role === "assistant") {
    draft.notes = withNote(draft.notes, { seq, text: prose }, partsOf(message, "call").length === 0);
    draft.replies = withReply(draft.replies, { seq, text: prose }, draft.asked);
  } else if (role === "user" && isRecordedSummary(prose)) {
    // A resumed session opens with the assistant's summary of messages that the log doesn't have.
    draft.notes = withNote(draft.notes, { seq, text: bodyOfSummary(prose) }, true);
  }
}

/** The digest once it knows these secrets. A value may have been taken in before anything showed it to be one. */
export function withSecrets(digest: Digest, secrets: readonly Fingerprint[]): Digest {
  const { notes, replies, words, proposals, work } = digest;
  const known = new Set(digest.secrets?.map((fingerprint) => fingerprint[2]));
  const learned = secrets.filter((fingerprint) => !known.has(fingerprint[2]));
  return { ...digest, ...withoutSecrets({ notes, replies, words, proposals, work }, learned), secrets };
}

/** The items of a digest's long lists, of which a page of messages changes few. */
function itemsOf({ notes, replies, words, proposals, work }: Digest): Set<unknown> {
  return new Set([notes, replies, words.messages, proposals.answered, ...Object.values(work)].flat());
}

/**
 * Takes in the messages after `digest.through`. However they are split into pages, the result is the same.
 * `isSearched` says that the digest knows their secrets already.
 */
export function updateDigest(digest: Digest, messages: readonly Message[], isSearched = false): Digest {
  const unread = messages.filter(({ seq }) => seq > digest.through);
  const { messages: fresh, attribution } = attribute(digest.attribution, unread);
  const through = fresh.at(-1)?.seq;
  if (through === undefined) return digest;
  const secrets = (isSearched && digest.secrets) || learnSecrets(digest.secrets, fresh);
  const draft: Draft = { ...digest };
  for (const message of fresh) {
    if (message.role === "system" || message.role === "foreign" || message.unsent) continue;
    addProse(draft, message, secrets);
    if (partsOf(message, "call").length > 0) draft.notes = reopened(draft.notes, draft.asked);
  }
  const { asked, notes, replies } = draft;
  const texts = {
    notes,
    replies,
    words: addWords(digest.words, fresh),
    proposals: fresh.filter(({ unsent }) => !unsent).reduce(withProposal, digest.proposals),
    work: updateWork(digest.work, fresh),
  };
  const updated = {
    version: DIGEST_VERSION,
    through,
    asked,
    ...(secrets.length > 0 ? withoutSecrets(texts, secrets, itemsOf(digest)) : texts),
    secrets: digest.secrets,
    attribution,
    standing: updateStanding(digest.standing ?? [], fresh, digest.attribution?.replied ?? digest.through > 0),
  };
  return withSecrets(updated, secrets);
}
