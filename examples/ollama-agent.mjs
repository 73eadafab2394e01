// An agent on Ollama's own client that reads more than its window holds, and can still look up what it read first.
//   throughline serve --upstream http://127.0.0.1:11434
//   [PROXY_URL=...] [MODEL=...] node examples/ollama-agent.mjs FOLDER QUESTION
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { Ollama } from "ollama";

const [folder, question] = process.argv.slice(2);
const files = await readdir(folder);
const host = process.env.PROXY_URL ?? "http://127.0.0.1:8787";
const ollama = new Ollama({ host });

const readFileTool = {
  name: "read_file",
  description: "Read one of the files.",
  parameters: { type: "object", properties: { name: { type: "string", enum: files } }, required: ["name"] },
};
const recall = await (await fetch(`${host}/throughline/tools`)).json();
const tools = [readFileTool, ...recall.tools].map((tool) => ({ type: "function", function: tool }));

async function runTool({ name, arguments: input }) {
  if (name === "read_file" && files.includes(input.name)) return readFile(join(folder, input.name), "utf8");
  if (!recall.tools.some((tool) => tool.name === name)) return "There is no such tool or file.";
  // The model has copied the conversation's handle into the arguments.
  return (await fetch(`${host}/throughline/tools/${name}`, { method: "POST", body: JSON.stringify(input) })).text();
}

// The proxy fits the conversation to `num_ctx`.
const settings = { model: process.env.MODEL ?? "qwen3:8b", tools, options: { num_ctx: 8000 } };
const messages = [];
for (const content of ["Read every file, one at a time.", question]) {
  messages.push({ role: "user", content });
  for (;;) {
    const { message } = await ollama.chat({ ...settings, messages });
    messages.push(message);
    if (!message.tool_calls?.length) break;
    for (const { function: call } of message.tool_calls) {
      messages.push({ role: "tool", tool_name: call.name, content: await runTool(call) });
    }
  }
  console.log(messages.at(-1).content);
}
