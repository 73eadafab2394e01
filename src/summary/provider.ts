import { withDeadline } from "../deadline.ts";
import type { CompactionProvider } from "../services/extensions.ts";
import { refusal, review, type SummaryJob, type Written } from "./job.ts";
import { summaryInstructions } from "./prompts.ts";

export async function summarizeWithProvider(
  job: SummaryJob,
  provider: CompactionProvider,
  source: string,
): Promise<Written> {
  const { identifierPolicy, identifierInstructions, timeoutSeconds } = job.brief.settings;
  const answer = await withDeadline({ milliseconds: timeoutSeconds * 1000, signal: job.signal }, async (signal) =>
    provider.summarize({
      messages: structuredClone(job.span.map((message) => message.raw)),
      signal,
      customInstructions: summaryInstructions(job.brief),
      summarizationInstructions: { identifierPolicy, identifierInstructions },
      previousSummary: job.earlier,
    }),
  );
  const { text, problems } = review(job, { text: typeof answer === "string" ? answer : "", stop: "end" }, source);
  if (problems.length === 0) return { text, notes: [], quotes: [] };
  throw refusal(problems);
}
