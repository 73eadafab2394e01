// The process that the plugin starts, and talks to over standard input and output. It ends with Claude Code.
import { Console } from "node:console";
import { loadConfig } from "../../config/load.ts";
import { messageOf } from "../../error.ts";
import { createEngine } from "../../session/engine.ts";
import { unsaved } from "../unsaved.ts";
import { savesNothing } from "./client.ts";
import { parentArguments } from "./parent.ts";
import { serve } from "./worker.ts";

// What a config's plugins print must stay out of the channel.
globalThis.console = new Console(process.stderr);

try {
  const config = await loadConfig(process.argv[2]);
  const engine = await createEngine({
    config: savesNothing(parentArguments(), process.env) ? unsaved(config) : config,
    onNotice: (text) => void plugin.call("tell", text).catch(() => {}),
  });
  const plugin = serve(engine, (line) => void process.stdout.write(line));
  for await (const piece of process.stdin.setEncoding("utf8")) plugin.receive(piece);
  plugin.end("Claude Code has ended.");
  await engine.close();
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
