import { messageOf } from "../../error.ts";
import { RECALL_TOOLS } from "../../recall/tools.ts";
import { parametersOf } from "../tool-parameters.ts";
import type { PiContext } from "./api.ts";
import type { Conversation, Host } from "./conversation.ts";

function tell({ hasUI, ui }: PiContext, text: string, level: "info" | "warning"): void {
  if (hasUI) ui.notify(text, level);
  else process.stderr.write(`${text}\n`);
}

/** Adds Throughline to pi. The engine isn't loaded until the first call. */
export function extend(host: Host): void {
  const { pi } = host;
  let opened: Promise<Conversation> | undefined;
  /** Set while the last call wasn't sent our view. pi then compacts by itself. */
  let failure: string | undefined;

  function conversationFor(context: PiContext): Promise<Conversation> {
    opened ??= import("./conversation.ts")
      .then(({ Conversation }) => Conversation.open(host, context))
      .catch((error: unknown) => {
        opened = undefined;
        throw error;
      });
    return opened;
  }

  async function guarded<T>(
    context: PiContext,
    work: (conversation: Conversation) => Promise<T> | T,
  ): Promise<T | undefined> {
    try {
      return await work(await conversationFor(context));
    } catch (error) {
      if (context.signal?.aborted) return undefined;
      const reason = messageOf(error);
      if (reason !== failure) tell(context, `Throughline failed, so pi compacts by itself: ${reason}`, "warning");
      failure = reason;
      return undefined;
    }
  }

  const ifWorking: typeof guarded = async (context, work) =>
    failure === undefined ? guarded(context, work) : undefined;

  pi.on("context", (event, context) =>
    guarded(context, async (conversation) => {
      const messages = await conversation.begin(event.messages, context);
      failure = undefined;
      return { messages };
    }),
  );

  pi.on("context_with_system", ({ messages }, context) =>
    ifWorking(context, (conversation) => {
      conversation.sent = messages;
    }),
  );

  pi.on("message_end", ({ message }, context) =>
    message.role === "assistant" ? ifWorking(context, (conversation) => conversation.finish(message)) : undefined,
  );

  pi.on("turn_end", ({ entries, messageEntryId }, context) =>
    ifWorking(context, async (conversation) => {
      const compaction = await conversation.newCompaction(context);
      const ours = [
        ...(conversation.isRecovered ? [{ type: "context_edit", targetId: messageEntryId, replacement: null }] : []),
        ...(compaction ? [{ type: "compaction", ...compaction }] : []),
      ];
      return ours.length > 0 ? { entries: [...entries, ...ours] } : undefined;
    }),
  );

  pi.on(
    "agent_before_settle",
    (_, context) => opened && ifWorking(context, ({ isRecovered }) => (isRecovered ? { continue: true } : undefined)),
  );

  pi.on("session_before_compact", (event, context) => {
    if (event.reason === "manual") {
      return guarded(context, async (conversation) => {
        const compaction = await conversation.compact(event, context).catch((error: unknown) => {
          if (!event.signal.aborted) throw error;
        });
        return compaction ? { compaction } : { cancel: true };
      });
    }
    // An overflow that the engine couldn't mend is left to pi.
    return ifWorking(context, ({ isRecovered }) => ({ cancel: event.reason === "threshold" || isRecovered }));
  });

  pi.on("session_shutdown", async (_, context) => {
    const closing = opened;
    opened = undefined;
    await (await closing)?.close(context);
  });

  for (const tool of RECALL_TOOLS) {
    const { name, description, run } = tool;
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: parametersOf(tool),
      async execute(_id, input, _signal, _onUpdate, context) {
        const session = await (await conversationFor(context)).recall(context);
        return { content: [{ type: "text", text: JSON.stringify(await run(session, input)) }], details: {} };
      },
    });
  }

  pi.registerCommand("throughline", {
    description: "Show how full the context is, pin what must stay, or undo a compaction",
    async handler(typed, context) {
      tell(context, await (await conversationFor(context)).command(typed, context), "info");
    },
  });
}
