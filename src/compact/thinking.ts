import { type Context, lastSeq } from "../conversation/view.ts";

/** Claude up to 4.5 has manual thinking budgets: an open tool loop needs its thinking, which no prefix binds. */
const MANUAL_BUDGET = /claude-(?:3[-.]7|(?:opus|sonnet|haiku)-4(?:[-.][015])?(?![-.]?\d(?!\d{3})))/;

/** Makers who offer Anthropic's API with thinking that nothing binds, and may refuse a tool loop that has lost it. */
const UNBOUND = /deepseek|kimi|moonshot|glm|minimax|mimo|qwen/i;

/** Marks the thinking that exists so far as void, since the messages before it are about to change. */
export function voidThinking(context: Context, model?: string): Context {
  const { messages, boundary } = context;
  const last = messages.findLast((message) => message.role !== "foreign");
  const inLoop = last?.parts.some((part) => part.type === "result" || part.type === "call") ?? false;
  const turnStart = messages.findLast((message) => message.role === "user")?.seq ?? 0;
  const through = inLoop && model && MANUAL_BUDGET.test(model) ? turnStart : lastSeq(context);
  const stripThrough = Math.max(boundary.stripThrough, through);
  const keepsThinking = boundary.keepsThinking ?? (UNBOUND.test(model ?? "") || undefined);
  return { ...context, boundary: { ...boundary, stripThrough, ...(keepsThinking && { keepsThinking }) } };
}
