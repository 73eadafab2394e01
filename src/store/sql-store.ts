import { hasCode, ThroughlineError } from "../error.ts";
import { type Backend, LARGE_MESSAGE } from "./backend.ts";
import { endingIn, repliedIn } from "./find-session.ts";
import { CLAIM_MILLISECONDS, finishErasing, forget, isBeingErased } from "./forget.ts";
import { findHandle } from "./handles.ts";
import { Lineages } from "./lineage.ts";
import { longestPrefix } from "./longest-prefix.ts";
import { migrate } from "./migrate.ts";
import { readEntries, readMessages } from "./read-log.ts";
import { earlySessions, ownRows, relatives } from "./relatives.ts";
import { findOccurrences } from "./search-index.ts";
import {
  checkKey,
  listSessions,
  readNotes,
  readWorkspaces,
  recordOf,
  releaseLease,
  sessionRow,
  takeLease,
} from "./sessions.ts";
import type { Batch, SessionKey, SessionRecord, Store } from "./store.ts";
import type { Database } from "./tables.ts";
import { appendToSession, createSession, forkSession, prepare, type Writing } from "./write-log.ts";

async function ping(backend: Backend, milliseconds: number): Promise<void> {
  const message = `The store ${backend.name} didn't answer in ${milliseconds} ms. Check that it is up and not locked.`;
  let timer: NodeJS.Timeout | undefined;
  const silence = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new ThroughlineError("store_failed", message)), milliseconds);
  });
  // The backend gives up a little sooner, because it can name the cause.
  return Promise.race([backend.ping(Math.ceil(milliseconds * 0.8)), silence]).finally(() => clearTimeout(timer));
}

/** Finishes an erasure that was interrupted. Returns false, at once, if another process is still at work on one. */
async function takeOverErasing(backend: Backend): Promise<boolean> {
  try {
    if (await isBeingErased(backend)) return false;
    await finishErasing(backend);
  } catch (error) {
    // A full disk must not keep anyone from reading. The scrub stays due, and the next `forget` reports it.
    if (!hasCode(error, "store_failed")) throw error;
  }
  return true;
}

function storeOn(backend: Backend, isOtherErasing: boolean): Store {
  const { db } = backend;
  const lineages = new Lineages();
  const running = new Set<Promise<unknown>>();
  let erasing: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;

  async function track<T>(keys: readonly Partial<SessionKey>[], operation: () => Promise<T>): Promise<T> {
    if (closing) throw new ThroughlineError("store_failed", `The store ${backend.name} is closed. Open it again.`);
    keys.forEach(checkKey);
    const result = operation();
    running.add(result);
    return result.finally(() => running.delete(result));
  }

  function run<T>(key: Partial<SessionKey>, operation: () => Promise<T>): Promise<T> {
    return track([key], () => backend.attempt(operation));
  }

  function write(
    key: SessionKey,
    given: Batch,
    act: (writing: Writing) => Promise<SessionRecord>,
  ): Promise<SessionRecord> {
    return track([key], async () => {
      const batch = await prepare(given);
      const commit = (on: Database): Promise<SessionRecord> =>
        on.transaction().execute((transaction) => act({ backend, lineages, transaction, batch }));
      const record = await backend.attempt(() => (given.repeatable ? backend.unsynced(commit) : commit(db)));
      if (batch.messages.some(({ size }) => size > LARGE_MESSAGE)) await backend.reserve();
      return record;
    });
  }

  /** One at a time, or each would sweep and count the other's rows. */
  function erase<T>(keys: readonly SessionKey[], work: () => Promise<T>): Promise<T> {
    return track(keys, () => {
      const result = erasing
        .then(work)
        .finally(() => lineages.clear())
        .finally(backend.reserve);
      erasing = Promise.allSettled([result]);
      return result;
    });
  }

  /** The other process may die, or have died just before this one started. */
  function watchErasure(): void {
    const check = async (): Promise<void> => {
      if (!closing && !(await erase([], () => takeOverErasing(backend)))) watchErasure();
    };
    setTimeout(check, CLAIM_MILLISECONDS).unref();
  }
  if (isOtherErasing) watchErasure();

  return {
    session: (key) => run(key, () => sessionRow(db, key).then((row) => row && recordOf(row))),
    sessions: (filter = {}) => run(filter, () => listSessions(db, filter)),
    create: (key, start, batch = {}) => write(key, batch, (writing) => createSession(writing, key, start)),
    append: (session, batch) => write(session, batch, (writing) => appendToSession(writing, session)),
    fork: (session, from, batch = {}) => write(session, batch, (writing) => forkSession(writing, session, from)),
    messages: (at, range = {}) => run({}, async () => readMessages(db, (await lineages.of(db, at)).segments, range)),
    entries: (at, filter = {}) =>
      run({}, async () => readEntries(backend, (await lineages.of(db, at)).segments, filter)),
    endingIn: (owner, hashes, prompt) => run({ owner }, () => endingIn(backend, owner, hashes, prompt)),
    repliedIn: (owner, replies) => run({ owner }, () => repliedIn(backend, owner, replies)),
    longestPrefix: (session, hashes) => run(session, () => longestPrefix(db, lineages, session, hashes)),
    findHandle: (handle) => run({}, () => findHandle(db, lineages, handle)),
    notes: (key) => run(key, () => readNotes(db, key)),
    workspaces: (key) => run(key, () => readWorkspaces(db, key)),
    relatives: (keys) => track(keys, () => backend.attempt(() => relatives(db, keys))),
    earlySessions: (owner) => run({ owner }, () => earlySessions(db, owner)),
    ownRows: (key, only) => run(key, () => ownRows(db, key, only)),
    occurrences: (at, term, options = {}) =>
      run({}, async () => findOccurrences(backend, await lineages.of(db, at), term, options)),
    lease: (key, milliseconds, held) => run(key, () => takeLease(backend, key, milliseconds, held)),
    release: (key, lease) => run(key, () => releaseLease(db, key, lease)),
    forget(given, { updatedBefore } = {}) {
      const keys = [given].flat();
      return erase(keys, () => forget(backend, keys, updatedBefore));
    },
    ping: (milliseconds) => track([], () => ping(backend, milliseconds)),
    close() {
      closing ??= Promise.allSettled(running)
        .then(backend.settle)
        .then(() => db.destroy());
      return closing;
    },
  };
}

export async function openSqlStore(backend: Backend): Promise<Store> {
  try {
    await backend.attempt(() => migrate(backend));
  } catch (error) {
    await backend.db.destroy();
    throw error;
  }
  const isSettled = await takeOverErasing(backend);
  await backend.reserve();
  return storeOn(backend, !isSettled);
}
