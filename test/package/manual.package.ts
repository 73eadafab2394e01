import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, it } from "vitest";
import { ROOT } from "../cli/run.ts";

const scratch = mkdtempSync(join(tmpdir(), "throughline-manual-"));
const { dependencies, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const pinned = (name) => `${name}@${dependencies[name] ?? devDependencies[name]}`;
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

async function run(cwd, command, ...args) {
  const failed = ({ message, stdout }) => Promise.reject(new Error(`${message}\n${stdout}`));
  return (await promisify(execFile)(command, args, { cwd }).catch(failed)).stdout;
}

let tarball = "";
beforeAll(async () => {
  const output = await run(ROOT, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", scratch);
  tarball = join(scratch, output.trim().split("\n").at(-1));
});

function examplesIn(page) {
  const text = readFileSync(join(ROOT, "docs", page), "utf8");
  const examples = [...text.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
  expect(examples.length).toBeGreaterThan(2);
  return examples;
}

const consumer = (name) => readFileSync(join(import.meta.dirname, "consumers", `${name}.txt`), "utf8");

/** Compiles each example as a module of a new project. `globals` declares what the examples leave to their reader. */
async function compile(name, { packages, globals, examples }) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }\n');
  const all = [tarball, pinned("@types/node"), ...packages];
  await run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...all);
  const files = [globals, ...examples].map((code, index) => {
    expect(code).not.toMatch(/\bas (?:any|unknown|never|[A-Z])|: any\b|\w!\.|@ts-ignore/);
    writeFileSync(join(project, `example-${index}.ts`), `${code}\nexport {};\n`);
    return `example-${index}.ts`;
  });
  const options = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node", "--skipLibCheck"];
  await run(project, join(ROOT, "node_modules/.bin/tsc"), ...options, ...files);
  return (index) => run(project, process.execPath, `example-${index + 1}.js`);
}

it("the library's examples compile with the official OpenAI and Anthropic SDKs", async () => {
  await compile("library", {
    packages: [pinned("openai"), pinned("@anthropic-ai/sdk")],
    globals: consumer("library-globals"),
    examples: [...examplesIn("library.md"), consumer("openai"), consumer("anthropic")],
  });
});

it("the frameworks' examples compile", async () => {
  await compile("frameworks", {
    packages: ["langchain", "@langchain/core", "@langchain/langgraph", "@langchain/openai", "@openai/agents"].map(
      pinned,
    ),
    globals: consumer("frameworks-globals"),
    examples: examplesIn("frameworks.md"),
  });
});

it.each([
  [5, ["ai@5.0.299", "@ai-sdk/anthropic@2.0.117"]],
  [6, ["ai@6.0.347", "@ai-sdk/anthropic@3.0.146"]],
  [7, [pinned("ai"), pinned("@ai-sdk/anthropic")]],
])("the middleware's examples compile, and a wrapped model answers, with AI SDK %d", async (version, packages) => {
  const start = await compile(`ai-${version}`, {
    packages,
    globals: consumer("middleware-globals"),
    examples: [consumer("middleware"), ...examplesIn("middleware.md")],
  });
  expect(JSON.parse(await start(0))).toEqual({
    text: "Hello.",
    tools: ["recall_search", "recall_read"],
    messages: [2],
  });
});
