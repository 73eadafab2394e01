import type { Source } from "../compact/plan.ts";
import type { Trigger } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import { viewOf } from "../conversation/view.ts";
import { readIncoming } from "../log/messages.ts";
import type { State } from "../log/state.ts";
import { type Budget, budgetFor } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import { sizeOf } from "../request/size.ts";

/** What the model is shown of a session for one request, and how large that request then is. */
export interface View {
  readonly state: State;
  readonly request: Request;
  readonly budget: Budget;
  /** Without the opening system messages of a client's history. */
  readonly messages: readonly Message[];
  readonly tokens: number;
  /** The boundary in `state` is being tried, and is recorded only if the provider takes it. */
  readonly isTrial?: boolean;
}

type UnsizedView = Omit<View, "tokens">;

const sentIn = ({ history }: Request): readonly Message[] | undefined => history?.opening.concat(history.messages);

/** The one place where a view is made. A registered context engine makes it instead, after any `compaction`. */
export async function unsizedView(
  { services, log }: Source,
  state: State,
  request: Request,
  compaction?: { readonly trigger: Trigger; readonly focus?: string },
): Promise<UnsizedView> {
  const budget = budgetFor(state, request);
  const engine = services.extensions.contextEngine();
  if (!engine) return { state, request, budget, messages: viewOf(state.context) };

  const originals = sentIn(request) ?? (await log.originals(state, {}));
  const asked = {
    sessionId: log.key.id,
    messages: structuredClone(originals.map((message) => message.raw)),
    tokenBudget: budget.limit - budget.base,
    signal: request.signal,
  };
  if (compaction) await engine.compact?.({ ...asked, ...compaction });
  const assembled = (await engine.assemble(asked)).map((raw) => ({ raw }));
  return { state, request, budget, messages: readIncoming(state.context.codec, assembled, 1) };
}

export async function buildView(...inputs: Parameters<typeof unsizedView>): Promise<View> {
  const view = await unsizedView(...inputs);
  return { ...view, tokens: sizeOf(view.budget, view.messages) };
}

/** The messages to send, and whether they are anything but the very history. */
export function outgoing({ state, request, messages }: UnsizedView): {
  messages: unknown[];
  changed: boolean;
} {
  const whole = sentIn(request) ?? state.context.messages;
  return {
    messages: [...(request.history?.system ?? []), ...messages].map((message) => message.raw),
    changed: messages.length !== whole.length || messages.some(({ raw }, index) => raw !== whole[index]?.raw),
  };
}
