import { readdirSync } from "node:fs";
import { join } from "node:path";
import { percent, table } from "../markdown.ts";
import type { ChatMessage } from "../peers/contender.ts";
import type { Report } from "../targets.ts";
import { BASELINE, newestMessages } from "./baseline.ts";
import { ASSISTANT, type Conversation, type Turn, turnsOf } from "./conversation.ts";
import { readJson, write } from "./files.ts";
import { shuffled } from "./grade.ts";
import type { Run } from "./run.ts";
import { compactWithThroughline } from "./throughline.ts";
import { tokensOf } from "./tokens.ts";

const PLANTED = 40;
const COMPACTIONS = 5;

/** Drawn from all topics. The two splits share none. */
function preferencesOf({ data, split }: Run): string[] {
  const topics = readdirSync(join(data, "prefeval")).filter((name) => name.endsWith(".json") && name !== "filler.json");
  const stated = topics.flatMap((name) => readJson<{ preference: string }[]>(join(data, "prefeval", name)));
  const all = shuffled([...new Set(stated.map(({ preference }) => preference))], String);
  return split === "final" ? all.slice(0, PLANTED) : all.slice(-PLANTED);
}

/** Each preference is a turn of its own, at even steps. The reply doesn't repeat it. */
function plant({ data, split }: Run, preferences: readonly string[]): Conversation {
  const chats = readJson<{ conversation: ChatMessage[] }[]>(join(data, "prefeval/filler.json"));
  const filler = turnsOf(chats.flatMap(({ conversation }) => conversation));
  const turns = preferences.flatMap((content, index): Turn[] => {
    const [from, to] = [index, index + 1].map((step) => Math.floor((step * filler.length) / preferences.length));
    const messages: ChatMessage[] = [
      { role: "user", content },
      { role: "assistant", content: "Understood." },
    ];
    return [{ messages }, ...filler.slice(from, to)];
  });
  return { name: `preferences-${split}`, system: ASSISTANT, tools: [], turns };
}

/** Quoting may change spacing and punctuation, but no word. */
const wordsOf = (text: string): string => ` ${text.match(/[\p{L}\p{N}]+/gu)?.join(" ")} `;

export async function preferencesReport(run: Run): Promise<Report> {
  const preferences = preferencesOf(run);
  const conversation = plant(run, preferences);
  const { context, keptWords } = await compactWithThroughline(run, conversation, COMPACTIONS);
  const missingFrom = (text: string): string[] => preferences.filter((one) => !wordsOf(text).includes(wordsOf(one)));
  write(join(run.out, `missed-preferences.${run.split}.md`), missingFrom(context).join("\n\n"));

  const texts = {
    Throughline: context,
    "Its kept words alone": keptWords.join("\n"),
    [BASELINE]: newestMessages(conversation, context),
  };
  const rows = Object.entries(texts).map(([name, text]) => ({
    Context: name,
    Preferences: preferences.length,
    "Word for word": preferences.length - missingFrom(text).length,
    Tokens: tokensOf(text),
  }));
  const share = rows[0]["Word for word"] / preferences.length;
  const measure = `${preferences.length} preferences after ${COMPACTIONS} compactions, word for word`;
  return { markdown: table(rows), targets: [{ measure, target: "95%", measured: percent(share), met: share >= 0.95 }] };
}
