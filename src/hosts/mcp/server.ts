import { McpServer } from "@modelcontextprotocol/server";
import type { RecallTool } from "../../recall/tools.ts";
import { VERSION } from "../version.ts";

/** Serves recall tools on what `open` gives. What it or a tool throws reaches the agent as that call's error. */
export function recallServer<Source>(
  tools: readonly RecallTool<Source>[],
  open: () => Source | Promise<Source>,
): McpServer {
  // A client that expected changes would hold a request open for them.
  const capabilities = { tools: { listChanged: false } };
  const server = new McpServer({ name: "throughline", version: VERSION }, { capabilities });
  const annotations = { readOnlyHint: true, openWorldHint: false };
  for (const { name, description, inputSchema, outputSchema, run } of tools) {
    server.registerTool(name, { description, inputSchema, outputSchema, annotations }, async (input) => {
      const result = await run(await open(), input);
      return { structuredContent: result, content: [{ type: "text", text: JSON.stringify(result) }] };
    });
  }
  return server;
}
