import { z } from "zod";
import { RECALL_TOOLS } from "../src/recall/tools.ts";

export interface Writer {
  readonly model: string;
  /** Of any Chat Completions API. Its key, if it needs one, is in OPENAI_API_KEY. */
  readonly baseUrl: string;
}

const Answer = z.array(z.looseObject({ n: z.int(), query: z.string() }));

function promptFor(questions: readonly string[]): string {
  const [{ name, description, inputSchema }] = RECALL_TOOLS;
  const { $schema: _, ...parameters } = z.toJSONSchema(inputSchema.omit({ limit: true }));
  return [
    "You are an assistant in a long conversation, whose earlier messages are no longer in your context. You have this tool:",
    JSON.stringify({ name, description, parameters }, null, 1),
    "For each question below, write the one call that you would make to find the answer. Treat each question by itself. " +
      'Reply with a JSON array alone: one object a question, with its number as "n" beside the tool\'s input.',
    questions.map((question, index) => `${index + 1}. ${question}`).join("\n"),
  ].join("\n\n");
}

/** A search for each question, from one call of a model that sees the tool and the questions and nothing else. */
export async function writeSearches({ model, baseUrl }: Writer, questions: readonly string[]): Promise<object[]> {
  const response = await fetch(`${baseUrl.replace(/\/$/, "")}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${process.env.OPENAI_API_KEY ?? "none"}` },
    body: JSON.stringify({ model, messages: [{ role: "user", content: promptFor(questions) }] }),
  });
  if (!response.ok) throw new Error(`${baseUrl} answered ${response.status}: ${await response.text()}`);
  const text: string = (await response.json()).choices[0].message.content;
  const calls = Answer.parse(JSON.parse(text.slice(text.indexOf("["), text.lastIndexOf("]") + 1)));
  return questions.map((_, index) => {
    const call = calls.find(({ n }) => n === index + 1);
    if (!call) throw new Error(`${model} wrote no search for question ${index + 1}.`);
    return call;
  });
}
