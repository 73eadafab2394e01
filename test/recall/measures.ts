import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { recallAt } from "../../src/recall/recall-at.ts";
import { search } from "../../src/recall/search.ts";
import { RECALL_TOOLS } from "../../src/recall/tools.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { batchOf, sessionOf } from "./support.ts";

/** At most `count` items, evenly spread. */
const sample = (items, count) => items.filter((_, index) => index % Math.max(1, Math.ceil(items.length / count)) === 0);

const asTheyAre = (questions) => questions.map((query) => ({ query }));

/** A turn begins "[8 May, 2023] Caroline:". A host would know both. */
function withEnvelope(message) {
  const [, date, sender] = /^\[(.+?)\] (.+?):/.exec(message.text);
  return { ...message, envelope: { sender, timestamp: Date.parse(`${date} UTC`) } };
}

/**
 * For each LoCoMo conversation, the share of each question's evidence that is in the top 10 hits.
 * `searchesFor` turns a conversation's questions into inputs of `recall_search`.
 */
export async function evidenceFound(store, folder, perFile = Infinity, searchesFor = asTheyAre) {
  const files = readdirSync(folder).filter((name) => name.endsWith(".json"));
  const measured = files.map(async (file) => {
    const { messages, questions } = JSON.parse(readFileSync(join(folder, file), "utf8"));
    const answerable = questions.filter(({ evidence }) => evidence.length > 0);
    const asked = sample(answerable, perFile);
    const inputs = await searchesFor(asked.map(({ question }) => question));
    const batch = { messages: batchOf(messages).messages.map(withEnvelope) };
    const recall = recallAt(
      store,
      await store.create({ owner: "", id: randomUUID() }, { format: "openai-chat" }, batch),
    );
    const shares = [];
    for (const [index, { evidence }] of asked.entries()) {
      const { hits } = await RECALL_TOOLS[0].run(recall, { ...inputs[index], limit: 10 });
      shares.push(evidence.filter((seq) => hits.some((hit) => hit.seq === seq)).length / evidence.length);
    }
    return [file, shares];
  });
  return Object.fromEntries(await Promise.all(measured));
}

/** Paths, dotted and hyphenated names, snake_case, camelCase and hashes, with the one message that has each. */
function uniqueNames(texts) {
  const holders = new Map();
  for (const [index, text] of texts.entries()) {
    for (const name of text.match(/\w+(?:[-./]\w+)*/g) ?? []) {
      if (name.length < 6 || name.length > 120 || !/[a-z]/i.test(name) || !/[-./_]|[a-z][A-Z]|\d/.test(name)) continue;
      holders.set(name, holders.has(name) && holders.get(name) !== index + 1 ? 0 : index + 1);
    }
  }
  return [...holders].filter(([, seq]) => seq > 0);
}

/** For each log, 1 or 0 for each name that occurs in one message: whether that message is in the top 3 hits. */
export async function namesFound(store, files, perFile = Infinity) {
  const results = {};
  for (const file of files) {
    const { format, items } = await openTranscript(file);
    const raws = [];
    for await (const item of items) if (item.type === "message") raws.push(item.raw);
    const texts = batchOf(raws, format).messages.map(({ text }) => text);
    const session = await sessionOf(store, raws, format);
    results[file] = [];
    for (const [name, seq] of sample(uniqueNames(texts), perFile)) {
      if (texts.some((text, index) => index + 1 !== seq && text.includes(name))) continue;
      const hits = await search(store, session, name, { limit: 3 });
      results[file].push(Number(hits.some((hit) => hit.seq === seq && hit.text.includes(name))));
    }
  }
  return results;
}

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
