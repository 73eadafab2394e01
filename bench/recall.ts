// Usage: scripts/with-node24 node bench/recall.ts DATA_FOLDER [--postgres] [--model NAME [--base-url URL]]
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { openStore } from "../src/store/open.ts";
import { evidenceFound, mean, namesFound } from "../test/recall/measures.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { REAL_LOGS } from "../test/support/shared-data.ts";
import { writeSearches } from "./recall-queries.ts";

function print(title: string, results: Record<string, number[]>): void {
  console.log(`\n${title}`);
  for (const [file, scores] of [...Object.entries(results), ["all", Object.values(results).flat()] as const]) {
    console.log(`  ${basename(file).padEnd(30)} ${(100 * mean(scores)).toFixed(2).padStart(6)}% of ${scores.length}`);
  }
}

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    postgres: { type: "boolean" },
    model: { type: "string" },
    "base-url": { type: "string", default: "https://api.openai.com/v1" },
  },
});
const [folder] = positionals;
if (!folder) throw new Error("Name the folder that holds locomo/ and transcripts/.");

const server = values.postgres ? await startPostgres() : undefined;
try {
  const store = await openStore(server?.url ?? ":memory:");
  print("A question's evidence in the top 10 hits", await evidenceFound(store, join(folder, "locomo")));
  const { model, "base-url": baseUrl } = values;
  if (model) {
    const searchesFor = (questions: string[]): Promise<object[]> => writeSearches({ model, baseUrl }, questions);
    print(
      `The same with searches that ${model} wrote`,
      await evidenceFound(store, join(folder, "locomo"), Infinity, searchesFor),
    );
  }
  const logs = REAL_LOGS.map((name) => join(folder, "transcripts", name));
  print("Names that occur in one message, found in the top 3", await namesFound(store, logs));
  await store.close();
} finally {
  await server?.stop();
}
