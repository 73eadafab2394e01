// An agent of the OpenAI Agents SDK that reads more than its window holds, and can still look up what it read first.
//   OPENAI_API_KEY=... [OPENAI_BASE_URL=...] [MODEL=...] node examples/openai-agents.mjs FOLDER QUESTION
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, MemorySession, run, tool } from "@openai/agents";
import { withCompaction } from "throughline/openai-agents";
import { z } from "zod";

const [folder, question] = process.argv.slice(2);
const readFile = tool({
  name: "read_file",
  description: "Read one of the files.",
  parameters: z.object({ name: z.enum(readdirSync(folder)) }),
  execute: ({ name }) => readFileSync(join(folder, name), "utf8"),
});

const reader = new Agent({ name: "Reader", model: process.env.MODEL ?? "gpt-5-mini", tools: [readFile] });
// No option is needed. The window is small here, so that you see a compaction soon.
const agent = withCompaction(reader, { window: 8000 });

const session = new MemorySession();
for (const input of ["Read every file, one at a time.", question]) {
  const { finalOutput } = await run(agent, input, { session, maxTurns: 500 });
  console.log(finalOutput);
}
