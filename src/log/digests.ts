import { DIGEST_VERSION, type Digest, EMPTY_DIGEST, updateDigest, withSecrets } from "../checkpoint/digest.ts";
import { readCheckpoint } from "../checkpoint/parse.ts";
import type { Message } from "../conversation/message.ts";
import { paced } from "../conversation/slices.ts";
import { pastStanding } from "../harnesses/standing.ts";
import { MOST_KNOWN, secretsAfter } from "../secrets/known.ts";
import type { MessageRange, NewEntry, Position, Store } from "../store/store.ts";
import { entry, readEntries } from "./entries.ts";

/** A digest is stored again once rebuilding it would mean reading this many messages. */
const WORTH_STORING = 60;

/** A session may begin with the output of an earlier compaction, whose checkpoint is not something the user typed. */
function startFrom(firstPage: readonly Message[]): Digest {
  const { next: first, standing } = pastStanding(firstPage);
  const parsed = readCheckpoint(first);
  return first && parsed ? { ...parsed.digest, standing, through: first.seq, asked: first.seq } : EMPTY_DIGEST;
}

/** Without a digest, the messages are a conversation's first. */
export async function extendDigest(digest: Digest | undefined, messages: readonly Message[]): Promise<Digest> {
  let extended = digest ?? startFrom(messages);
  const unread = messages.filter(({ seq }) => seq > extended.through);
  // A later slice may show a value to be a secret, which is easier to take out before its text has been shortened.
  const secrets = await secretsAfter(extended.secrets, unread);
  if (unread.length > 0) extended = withSecrets(extended, secrets);
  for await (const slice of paced(unread)) extended = updateDigest(extended, slice, secrets.length < MOST_KNOWN);
  return extended;
}

/** One that another version wrote is passed over, and so rebuilt from the messages. */
async function storedDigest(store: Store, head: Position, through: number): Promise<Digest | undefined> {
  for (let to = head.entry; ; ) {
    const [found] = await readEntries(store, head, { kinds: ["digest"], to, last: 1 });
    if (found?.data.version !== DIGEST_VERSION) return undefined;
    if (found.data.through <= through) return found.data;
    to = found.id - 1;
  }
}

/** The digest of the originals up to `through`, and the entries that would save the next caller that reading. */
export async function digestOf(
  store: Store,
  head: Position,
  through: number,
  pages: (range: MessageRange) => AsyncIterable<Message[]>,
): Promise<{ digest: Digest; entries: NewEntry[] }> {
  let digest = await storedDigest(store, head, through);
  const from = (digest?.through ?? 0) + 1;
  for await (const page of pages({ from, to: through })) digest = await extendDigest(digest, page);
  digest ??= EMPTY_DIGEST;
  return { digest, entries: through - from >= WORTH_STORING ? [entry("digest", digest)] : [] };
}
