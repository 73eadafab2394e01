import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const run = promisify(execFile);

/** A Hugging Face repository with safetensors weights and a ChatML prompt format, such as SmolLM2-360M-Instruct. */
const REPOSITORY = process.env.THROUGHLINE_LIVE_MODEL ?? "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const MODEL = basename(REPOSITORY).toLowerCase();
const MODEL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json"];

const TOOLS =
  process.env.THROUGHLINE_TOOLS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "throughline-dev");
const MODEL_FOLDER = join(TOOLS, "models", basename(REPOSITORY));
const LIBRARY = join(MODEL_FOLDER, "ollama");

const MODELFILE = `FROM .
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER stop <|im_start|>
`;

/** On a busy machine one thread is much faster than several, which spin while they wait for each other. */
const THREADS = process.env.THROUGHLINE_LIVE_THREADS;
const THREAD_LIMIT = THREADS ? { LLAMA_ARG_THREADS: THREADS, OMP_THREAD_LIMIT: THREADS } : {};

const START_TIMEOUT_MS = 120_000;

export interface LiveServer {
  /** The origin. The OpenAI and Anthropic endpoints are under `/v1`. */
  url: string;
  model: string;
  stop(): Promise<void>;
}

async function condaProgram(name: string, spec: string, program: string): Promise<string> {
  const { stdout } = await run(resolve(import.meta.dirname, "../../scripts/conda-tool"), [name, spec]);
  return join(stdout.trim(), program);
}

const ollamaProgram = (): Promise<string> => condaProgram("ollama", "ollama=*=cpu*", "ollama");

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Runs a server with a scratch home folder and none of the user's settings, and waits until `readyUrl` answers. */
async function serve(
  program: string,
  { args, env, readyUrl }: { args: string[]; env?: Record<string, string>; readyUrl: string },
): Promise<LiveServer> {
  const home = await mkdtemp(join(tmpdir(), "throughline-live-"));
  const child = spawn(program, args, {
    env: { PATH: process.env.PATH, HOME: home, ...THREAD_LIMIT, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  await once(child, "spawn");
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  const exited = once(child, "exit");
  const end = (): boolean => child.kill();
  process.once("exit", end);

  async function stop(): Promise<void> {
    process.off("exit", end);
    end();
    await exited;
    await rm(home, { recursive: true, force: true });
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (child.exitCode === null && child.signalCode === null && Date.now() < deadline) {
    const ready = await fetch(readyUrl).then(
      ({ ok }) => ok,
      () => false,
    );
    if (ready) return { url: new URL(readyUrl).origin, model: MODEL, stop };
    await sleep(200);
  }
  await stop();
  throw new Error(`${basename(program)} did not start:\n${log}`);
}

async function serveOllama(library: string, env: Record<string, string> = {}): Promise<LiveServer> {
  const host = `127.0.0.1:${await freePort()}`;
  return serve(await ollamaProgram(), {
    args: ["serve"],
    env: { OLLAMA_HOST: host, OLLAMA_MODELS: library, OLLAMA_NO_CLOUD: "1", OLLAMA_NUM_PARALLEL: "1", ...env },
    readyUrl: `http://${host}/api/version`,
  });
}

async function download(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  async function get(name: string): Promise<string> {
    const file = join(folder, name);
    if (existsSync(file)) return file;
    const url = `${process.env.HF_ENDPOINT ?? "https://huggingface.co"}/${REPOSITORY}/resolve/main/${name}`;
    await run("curl", ["--fail", "--silent", "--show-error", "--location", "--output", `${file}.part`, url]);
    await rename(`${file}.part`, file);
    return file;
  }
  // Only a model whose weights are in several files has an index of them.
  const weights = await get("model.safetensors.index.json").then(
    async (index) => Object.values<string>(JSON.parse(await readFile(index, "utf8")).weight_map),
    () => ["model.safetensors"],
  );
  for (const name of new Set([...MODEL_FILES, ...weights])) await get(name);
}

const manifestIn = (library: string): Promise<string> =>
  readFile(join(library, "manifests/registry.ollama.ai/library", MODEL, "latest"), "utf8");

/** Has Ollama convert and quantise the makers' weights, once. The library appears only when it is whole. */
async function prepareModel(): Promise<void> {
  if (existsSync(LIBRARY)) return;
  process.stderr.write(`Preparing ${REPOSITORY} in ${MODEL_FOLDER}. This takes a few minutes, once.\n`);
  const source = join(MODEL_FOLDER, "source");
  await download(source);
  await writeFile(join(source, "Modelfile"), MODELFILE);

  const draft = `${LIBRARY}.part`;
  const server = await serveOllama(draft);
  try {
    const env = { HOME: source, OLLAMA_HOST: server.url };
    await run(await ollamaProgram(), ["create", MODEL, "--quantize", "q8_0"], { cwd: source, env, maxBuffer: 2 ** 28 });
  } finally {
    await server.stop();
  }
  // The import leaves unquantised copies behind, several times the size of the model.
  const manifest = await manifestIn(draft);
  for (const blob of await readdir(join(draft, "blobs")))
    if (!manifest.includes(blob.replace("-", ":"))) await rm(join(draft, "blobs", blob));
  await rename(draft, LIBRARY);
  await rm(source, { recursive: true });
}

/** The weights in Ollama's library are a plain GGUF file, so both servers run the very same model. */
async function weightsFile(): Promise<string> {
  const { layers } = JSON.parse(await manifestIn(LIBRARY));
  const { digest } = layers.find(({ mediaType }) => mediaType.endsWith(".model"));
  return join(LIBRARY, "blobs", digest.replace(":", "-"));
}

/** A real llama-server with one slot of `window` tokens, which it rounds up to a multiple of 256. `template` is a Jinja file. */
export async function startLlamaServer({
  window,
  template,
}: {
  window: number;
  template?: string;
}): Promise<LiveServer> {
  await prepareModel();
  const port = await freePort();
  const settings = {
    model: await weightsFile(),
    alias: MODEL,
    host: "127.0.0.1",
    port,
    "ctx-size": window,
    parallel: 1,
    ...(template && { "chat-template-file": template }),
  };
  return serve(await condaProgram("llama-cpp", "llama.cpp=*=cpu*", "llama-server"), {
    args: [...Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]), "--offline"],
    readyUrl: `http://127.0.0.1:${port}/health`,
  });
}

/** A real Ollama whose default `num_ctx` is `window`. The model loads at the first request. */
export async function startOllama({ window }: { window: number }): Promise<LiveServer> {
  await prepareModel();
  const server = await serveOllama(LIBRARY, { OLLAMA_CONTEXT_LENGTH: String(window), OLLAMA_NOPRUNE: "1" });
  if (!THREADS) return server;
  // Ollama takes a number of threads only as a parameter of a model.
  const model = `${MODEL}:threads-${THREADS}`;
  const body = JSON.stringify({ model, from: MODEL, parameters: { num_thread: Number(THREADS) }, stream: false });
  const response = await fetch(`${server.url}/api/create`, { method: "POST", body });
  if (response.ok) return { ...server, model };
  const reason = await response.text();
  await server.stop();
  throw new Error(`Ollama did not create ${model}: ${reason}`);
}
