/** One plain value among a call's arguments, under the nearest key above it. `isListed` says that it lies in an array. */
export type Field = readonly [key: string, value: string, isListed?: boolean];

const MOST_ENTRIES = 500;
const INNER_CALL = /\btools\.(\w{1,80})\(/;
const LITERAL_FIELD = /(\w{1,40})["']?: ?(?:(["'`])((?:\\.|(?!\2)[^\\]){0,20000})\2|([\w.-]{1,40}))/gs;

export function fieldsOf(value: unknown, key = "input", depth = 0, isListed = false): Field[] {
  if (value === null || value === undefined || depth > 6) return [];
  if (typeof value !== "object") return [[key, String(value), isListed]];
  const isList = Array.isArray(value);
  return Object.entries(value)
    .slice(0, MOST_ENTRIES)
    .flatMap(([name, inner]) => fieldsOf(inner, isList ? key : name, depth + 1, isListed || isList));
}

export const valuesOf = (fields: readonly Field[], key: RegExp): string[] =>
  fields.filter(([name]) => key.test(name)).map(([, value]) => value);

export const unescaped = (text: string): string =>
  text.replace(/\\([n"'`\\])/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));

/** The calls in a script that drives other tools as `tools.name({ … })`, with the arguments that it spells out. */
export function callsInScript(script: string): { name: string; fields: Field[] }[] {
  const [, ...pieces] = script.slice(0, 200_000).split(INNER_CALL, 101);
  return pieces.flatMap((name, index) => {
    if (index % 2 === 1) return [];
    // A patch is often put in a variable first.
    if (name === "apply_patch") return { name, fields: [["input", unescaped(script)]] };
    const source = pieces[index + 1] ?? "";
    const literals = [...source.matchAll(LITERAL_FIELD)].filter(([, key, quote]) => quote || key !== "cmd");
    const list = source.search(/\[\s*\{|$/);
    const fields = literals.map(
      ({ 1: key = "", 3: text, 4: bare = "", index: at }): Field => [key, unescaped(text ?? bare), at > list],
    );
    return { name, fields: fields.length > 0 ? fields : [["script", script]] };
  });
}
