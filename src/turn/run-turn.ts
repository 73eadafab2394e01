import type { ModelRequest, Reply, RequestOptions } from "../request/options.ts";
import type { Services } from "../services/services.ts";
import type { Turn } from "./turn.ts";

export interface TurnOptions<R extends Reply, M = unknown> extends RequestOptions<M> {
  /** Calls the model, and does nothing else: after an overflow it is called again. Run tools outside it. */
  call(request: ModelRequest<M>): Promise<R>;
}

/** A copy that can be taken apart, and that stays as it is when the turn recovers. Only the id may yet change. */
function requestOf<M>(turn: Turn<M>): ModelRequest<M> {
  const { messages, maxOutputTokens, changed, tokens, window, recall, delivered } = turn;
  return {
    messages,
    maxOutputTokens,
    changed,
    tokens,
    window,
    recall,
    delivered,
    get session(): string {
      return turn.session;
    },
  };
}

/** A whole turn, for a host that lets the engine make the call. */
export function runTurn<R extends Reply, M>(
  { traced }: Services,
  begin: () => Promise<Turn<M>>,
  options: TurnOptions<R, M>,
): Promise<R> {
  return traced("turn", { "gen_ai.request.model": options.model }, async (annotate) => {
    const turn = await begin();
    annotate({ "session.id": turn.session });
    for (;;) {
      let reply: R;
      try {
        options.signal?.throwIfAborted();
        reply = await options.call(requestOf(turn));
      } catch (error) {
        if (await turn.recover(error)) continue;
        throw error;
      }
      if (await turn.recoverFromReply(reply)) continue;
      await turn.finish(reply);
      return reply;
    }
  });
}
