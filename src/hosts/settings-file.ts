import { existsSync, readFileSync, statSync } from "node:fs";
import JSON5 from "json5";
import { messageOf, ThroughlineError } from "../error.ts";
import { type Fields, fieldsOf } from "../formats/fields.ts";

type Parse = (text: string) => unknown;

/** `source` is where the text is from, for the error. */
export function parseSettings(source: string, read: () => string, parse: Parse = JSON5.parse): Fields {
  try {
    const text = read().trim();
    return text ? fieldsOf(parse(text)) : {};
  } catch (cause) {
    // A parser may go on to quote the text, which can hold a key.
    const [reason] = messageOf(cause).split("\n");
    throw new ThroughlineError("invalid_config", `${source} can't be read (${reason}). Repair it.`, { cause });
  }
}

/** An agent's own settings, which are empty if there is no such file. */
export function readSettings(path: string, parse?: Parse): Fields {
  return existsSync(path) && statSync(path).isFile()
    ? parseSettings(path, () => readFileSync(path, "utf8"), parse)
    : {};
}
