import type { ModelOptions, Prompt } from "./types.ts";

/** Mistral's templates skip tool calls and results. Gemma's have no tools, and are the same without them. */
function alternationProblem({ messages }: Prompt): string | undefined {
  const turns = messages.filter(({ role, parts }) => /^(user|assistant)$/.test(role) && !parts.some(({ id }) => id));
  if (turns.every(({ role }, index) => (role === "user") === (index % 2 === 0))) return;
  return "After the optional system message, conversation roles must alternate user/assistant/user/assistant/...";
}

function lostThinking({ messages }: Prompt): string | undefined {
  const has = (parts, wanted) => parts.some(({ kind }) => kind === wanted);
  if (messages.some(({ parts }) => has(parts, "call") && !has(parts, "thinking")))
    return "The `content[].thinking` in the thinking mode must be passed back to the API.";
}

function tooMuchMedia({ messages }: Prompt, most = 100): string | undefined {
  const { length } = messages.flatMap(({ parts }) => parts).flatMap(({ images = [] }) => images);
  if (length > most) return `Too much media: 0 document pages + ${length} images > ${most}`;
}

/** A citation counts the documents of the whole request. */
function strayCitation({ messages }: Prompt): string | undefined {
  const parts = messages.flatMap((message) => message.parts);
  const titles = parts.flatMap(({ document }) => document ?? []);
  const stray = parts.flatMap(({ citations = [] }) => citations).find(({ index, title }) => titles[index] !== title);
  return stray && `citations: Invalid document index ${stray.index}`;
}

/** The rules that only some vendors or models have. */
export function vendorProblem(prompt: Prompt, model: ModelOptions): string | undefined {
  return (
    (model.alternates ? alternationProblem(prompt) : undefined) ??
    (model.needsThinking ? lostThinking(prompt) : undefined) ??
    tooMuchMedia(prompt, model.maxImages) ??
    strayCitation(prompt)
  );
}
