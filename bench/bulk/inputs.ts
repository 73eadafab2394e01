import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

/** Changes a quarter of a copy's camel-case names and all its call ids, so that the vocabulary grows as in a real log. */
function varied(line: string, copy: number): string {
  const suffix = copy.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[Number(digit)]);
  const rename = (name: string): string => ((name.length + copy) % 4 === 0 ? name + suffix : name);
  return JSON.stringify(JSON.parse(line), (key, value) => {
    if (typeof value !== "string") return value;
    if (key === "id" || key === "toolCallId") return value + suffix;
    return ["text", "oldText", "newText", "content"].includes(key) ? value.replace(/\b[a-z]+[A-Z]\w+/g, rename) : value;
  });
}

/** A pi log of this many messages, never compacted, made of varied copies of the messages in real ones. */
export function writeLongLog(path: string, sources: readonly string[], messages: number): void {
  const logs = sources.map((source) => readFileSync(source, "utf8").trim().split("\n"));
  const lines = logs.flat().filter((line) => JSON.parse(line).type === "message");
  writeFileSync(path, `${logs[0][0]}\n`);
  for (let copy = 0; copy * lines.length < messages; copy++) {
    const copied = lines.slice(0, messages - copy * lines.length).map((line) => `${varied(line, copy)}\n`);
    appendFileSync(path, copied.join(""));
  }
}
