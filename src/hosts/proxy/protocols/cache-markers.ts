import {
  type Fields,
  fieldsOf,
  isFields,
  listOf,
  mapObjects,
  withField,
  withoutFields,
} from "../../../formats/fields.ts";
import type { CacheMarkers } from "../protocol.ts";

const MOST_MARKERS = 4;

/** The `cache_control` markers of messages, blocks or tools, in order. Gateways take them in Chat Completions too. */
function markersIn(list: unknown): Fields[] {
  return listOf(list).flatMap((item) => {
    const { content, cache_control: marker } = fieldsOf(item);
    return [...markersIn(content), ...(isFields(marker) ? [marker] : [])];
  });
}

function unmarked(item: Fields): Fields {
  return withField(withoutFields(item, "cache_control"), "content", mapObjects(item.content, unmarked));
}

function marked(message: unknown, marker: Fields): unknown {
  const { content } = fieldsOf(message);
  const blocks = typeof content === "string" && content ? [{ type: "text", text: content }] : listOf(content);
  const last = blocks.findLastIndex((block) => !/thinking$/.test(String(fieldsOf(block).type)));
  if (last < 0) return message;
  return { ...fieldsOf(message), content: blocks.with(last, { ...fieldsOf(blocks[last]), cache_control: marker }) };
}

/** Gives the checkpoint a marker that the client had put on a message which is now gone. */
function withMarkersKept(view: readonly unknown[], history: readonly unknown[]): readonly unknown[] {
  const opening = view.findIndex((message) => fieldsOf(message).role === "user");
  const before = markersIn(history);
  if (opening < 0 || markersIn(view).length >= before.length || markersIn([view[opening]]).length > 0) return view;
  // A longer lifetime may not follow a shorter one, so it takes the marker that came next in the history.
  const marker = before[markersIn(view.slice(0, opening)).length];
  return marker ? view.with(opening, marked(view[opening], marker)) : view;
}

/** Ends a prefix with a marker, so that it is read from the cache. A client that doesn't cache is left as it is. */
function withPrefixMarked(prefix: readonly unknown[], body: Fields): readonly unknown[] {
  const fixed = [...markersIn(body.tools), ...markersIn(body.system)];
  const marker = [...fixed, ...markersIn(prefix)].at(-1) ?? markersIn(body.messages)[0] ?? body.cache_control;
  if (!isFields(marker) || fixed.length >= MOST_MARKERS || markersIn(prefix.slice(-1)).length > 0) return prefix;
  const full = fixed.length + markersIn(prefix).length >= MOST_MARKERS;
  const oldest = full ? prefix.findIndex((message) => markersIn([message]).length > 0) : -1;
  return prefix.map((message, index) => {
    if (index === oldest) return unmarked(fieldsOf(message));
    return index === prefix.length - 1 ? marked(message, marker) : message;
  });
}

/** Anthropic's `cache_control`. */
export const cacheControl: CacheMarkers = {
  keepMarkers: withMarkersKept,
  markPrefix: (body, prefix) => ({
    // A marker for the whole request would have what follows written to the cache, and could be a fifth.
    body: withoutFields(body, "cache_control"),
    prefix: withPrefixMarked(prefix, body),
  }),
};
