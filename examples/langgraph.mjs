// A LangGraph agent that reads more than its window holds, and can still look up what it read first.
//   OPENAI_API_KEY=... [OPENAI_BASE_URL=...] [MODEL=...] node examples/langgraph.mjs FOLDER QUESTION
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { compactionMiddleware } from "throughline/langchain";
import { z } from "zod";

const [folder, question] = process.argv.slice(2);
const names = readdirSync(folder);
const readFile = tool(({ name }) => readFileSync(join(folder, name), "utf8"), {
  name: "read_file",
  description: "Read one of the files.",
  schema: z.object({ name: z.enum(names) }),
});

const agent = createAgent({
  model: new ChatOpenAI({ model: process.env.MODEL ?? "gpt-5-mini" }),
  tools: [readFile],
  checkpointer: new MemorySaver(),
  // No option is needed. The window is small here, so that you see a compaction soon.
  middleware: [compactionMiddleware({ window: 8000 })],
});

for (const content of ["Read every file, one at a time.", question]) {
  const config = { configurable: { thread_id: "reading" }, recursionLimit: 1000 };
  const { messages } = await agent.invoke({ messages: [{ role: "user", content }] }, config);
  console.log(messages.at(-1).text);
}
