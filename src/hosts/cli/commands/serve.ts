import { type Command, Option } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { addCommand, type CommonOptions, tokenCount, wholeNumber } from "../command.ts";

interface ServeOptions extends CommonOptions {
  readonly upstream: string;
  readonly host: string;
  readonly port: number;
  readonly window?: number;
  readonly token?: string;
  readonly allowOrigin?: string[];
  readonly owner?: string;
  readonly commands: boolean;
  readonly maxBody: number;
  readonly drain: number;
}

const SIGNALS = ["SIGTERM", "SIGINT"] as const;

/** Resolves at the first signal. A second one then ends the process at once, as by default. */
function stopRequested(): Promise<string> {
  return new Promise((resolve) => {
    const stop = (signal: string): void => {
      for (const name of SIGNALS) process.off(name, stop);
      resolve(signal);
    };
    for (const name of SIGNALS) process.on(name, stop);
  });
}

async function serve({ config, token, allowOrigin, maxBody, drain, ...options }: ServeOptions): Promise<void> {
  const [{ pino, destination }, { startProxy }] = await Promise.all([import("pino"), import("../../proxy/server.ts")]);
  const logger = pino({ base: undefined }, destination({ dest: 2, sync: true }));
  const proxy = await startProxy({
    ...options,
    config: await loadConfig(config),
    token: token?.trim() || undefined,
    allowOrigins: allowOrigin?.map((origin) => origin.replace(/\/$/, "")),
    maxBodyBytes: maxBody * 2 ** 20,
    logger,
  });
  const stopping = stopRequested();
  logger.info({ url: proxy.url, upstream: new URL(options.upstream).origin }, "listening");
  process.stdout.write(`Throughline is listening on ${proxy.url}\n`);
  logger.info({ signal: await stopping }, "draining");
  await proxy.close(drain * 1000);
}

export function addServe(program: Command): void {
  addCommand(program, "serve", "Run a compacting proxy for OpenAI's, Anthropic's, Gemini's or Ollama's API")
    .requiredOption("--upstream <url>", "the provider's base URL, with or without /v1")
    .option("--port <number>", "the port to listen on; 0 takes a free one", wholeNumber(0), 8787)
    .option("--host <address>", "the address to listen on; any but loopback needs a token", "127.0.0.1")
    .option("--window <tokens>", "the context window of every model (default: each model's own)", tokenCount(512))
    .addOption(new Option("--token <token>", "an access token that clients have to send").env("THROUGHLINE_TOKEN"))
    .option("--allow-origin <origins...>", "web origins that may call the proxy, besides local ones")
    .option("--owner <name>", "the one user of this proxy, whose sessions then outlast a new key or token")
    .option("--no-commands", "send commands such as /status and /new to the model like any other message")
    .option("--max-body <MiB>", "the largest conversation request", wholeNumber(1), 128)
    .option("--drain <seconds>", "how long open requests may go on after SIGTERM", wholeNumber(0), 120)
    .action(serve);
}
