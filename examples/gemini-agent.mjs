// An agent on Google's own client that reads more than its window holds, and can still look up what it read first.
//   throughline serve --upstream https://generativelanguage.googleapis.com --window 8000
//   GEMINI_API_KEY=... [PROXY_URL=...] [MODEL=...] node examples/gemini-agent.mjs FOLDER QUESTION
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { GoogleGenAI } from "@google/genai";

const [folder, question] = process.argv.slice(2);
const files = await readdir(folder);
const baseUrl = process.env.PROXY_URL ?? "http://127.0.0.1:8787";
const google = new GoogleGenAI({ httpOptions: { baseUrl } });

const readFileTool = {
  name: "read_file",
  description: "Read one of the files.",
  parameters: { type: "object", properties: { name: { type: "string", enum: files } }, required: ["name"] },
};
const recall = await (await fetch(`${baseUrl}/throughline/tools`)).json();
const functionDeclarations = [readFileTool, ...recall.tools].map(({ parameters, ...tool }) => ({
  ...tool,
  parametersJsonSchema: parameters,
}));

async function runTool({ name, args }) {
  if (name === "read_file" && files.includes(args.name)) return readFile(join(folder, args.name), "utf8");
  if (!recall.tools.some((tool) => tool.name === name)) return "There is no such tool or file.";
  // The model has copied the conversation's handle into the arguments.
  return (await fetch(`${baseUrl}/throughline/tools/${name}`, { method: "POST", body: JSON.stringify(args) })).text();
}

async function answer(call) {
  return { functionResponse: { id: call.id, name: call.name, response: { output: await runTool(call) } } };
}

const model = process.env.MODEL ?? "gemini-3-flash-preview";
const chat = google.chats.create({ model, config: { tools: [{ functionDeclarations }] } });
for (const message of ["Read every file, one at a time.", question]) {
  let reply = await chat.sendMessage({ message });
  while (reply.functionCalls) {
    reply = await chat.sendMessage({ message: await Promise.all(reply.functionCalls.map(answer)) });
  }
  console.log(reply.text);
}
