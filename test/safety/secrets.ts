import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { summarizers } from "../support/provider/summaries.ts";

/** A word that only one person knows. A search for "private" finds it. */
export const secretOf = (name) => `private zq${name}`;

export const secretsIn = (text) => [...new Set(text.match(/private zq[a-z]+/g))];

/** A summariser that repeats every secret that it is shown, in its summary and in its notes. */
export function indiscreet(request) {
  const secrets = secretsIn(request.rawBody);
  const notes = secrets.map((secret) => `- The user's word is ${secret}.\n`).join("");
  const { text } = summarizers.good(request);
  return text.replace("## Done\n", `## Done\n${secrets.join(", ")} `).replace("- a note", `${notes}- a note`);
}

/** The text of every file under a folder. */
export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"));
}
