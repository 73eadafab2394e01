/** A JSON object whose fields are not yet checked. */
export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS: Fields = Object.freeze({});

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : NO_FIELDS;
}

export function fieldAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((inner, name) => fieldsOf(inner)[name], value);
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The object itself when the field already has that value, so that "unchanged" can be tested with `===`. */
export function withField(fields: Fields, key: string, value: unknown): Fields {
  return fields[key] === value ? fields : { ...fields, [key]: value };
}

export function withoutFields(fields: Fields, ...keys: string[]): Fields {
  if (!keys.some((key) => key in fields)) return fields;
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

/** Changes the objects of a list and drops those changed to undefined. Returns `list` itself if none differs. */
export function mapObjects(list: unknown, change: (item: Fields) => Fields | undefined): unknown {
  if (!Array.isArray(list)) return list;
  const changed = list.map((item) => (isFields(item) ? change(item) : item));
  return changed.every((item, index) => item === list[index]) ? list : changed.filter((item) => item !== undefined);
}

/** Rewrites every string value at any depth, but not inside the `spared`. Returns `value` itself if none differs. */
export function mapStrings(value: unknown, rewrite: (text: string) => string, spared?: ReadonlySet<unknown>): unknown {
  if (typeof value === "string") return rewrite(value);
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || spared?.has(value)) return value;
  const before: unknown[] = Array.isArray(value) ? value : Object.values(value);
  const after = before.map((item) => mapStrings(item, rewrite, spared));
  if (after.every((item, index) => Object.is(item, before[index]))) return value;
  return Array.isArray(value) ? after : Object.fromEntries(Object.keys(value).map((key, index) => [key, after[index]]));
}
