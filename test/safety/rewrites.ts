import { prose } from "../hosts/stage.ts";

/** Each gives what a kind of client sends in place of what was really said. */
export type Rewrite = (history) => unknown[];

const usersIn = (history) => history.flatMap(({ role }, index) => (role === "user" ? index : []));

export const addsRetrievedText: Rewrite = (history) => {
  const newest = usersIn(history).at(-1);
  const retrieved = `Context: ${prose(1_000 + newest, 40)}`;
  return history.with(newest, { role: "user", content: `${retrieved}\n\nQuestion: ${history[newest].content}` });
};

export const keepsLastTurns =
  (turns): Rewrite =>
  (history) =>
    history.slice(usersIn(history).at(-turns) ?? 0);

export const keepsFirstAndLastTurns =
  (turns): Rewrite =>
  (history) => {
    const [, second = history.length] = usersIn(history);
    return [...history.slice(0, second), ...keepsLastTurns(turns)(history.slice(second))];
  };

const oldResults =
  (change) =>
  (kept): Rewrite =>
  (history) => {
    const recent = usersIn(history).at(-kept) ?? 0;
    return history.map((message, index) =>
      message.role === "tool" && index < recent ? { ...message, content: change(message.content) } : message,
    );
  };

export const clearsResults = oldResults(() => "[Old tool result cleared]");
export const shortensResults = oldResults((text) => `${text.slice(0, 40)}… [truncated]`);

export const mixOf =
  (...rewrites): Rewrite =>
  (history) =>
    rewrites.reduce((sent, rewrite) => rewrite(sent), history);

/** A model that reads a file before each answer, and never gives the same answer twice. */
export function reader() {
  let serial = 0;
  return ({ messages }) =>
    messages.at(-1).role === "tool"
      ? `That is answer number ${++serial}, and I have taken good note of all that the file says.`
      : { toolCalls: [{ name: "read", input: { path: `reports/of-the-week/number-${++serial}.txt` } }] };
}
