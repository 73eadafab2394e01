import { anyProfile } from "./registry.ts";

const PREFACE = new RegExp(`${anyProfile(({ summaryPreface }) => summaryPreface).source}[^\\n]*`);
const ANALYSIS = /^(?:Analysis:|<analysis>)/;
const BODY = /^(?:Summary:|<summary>)$/m;
const ORDERS = anyProfile(({ summaryOrders }) => summaryOrders, "m");

export function isRecordedSummary(text: string): boolean {
  return PREFACE.test(text);
}

/** Another program's summary without its preface, the model's working notes and the closing orders to the agent. */
export function bodyOfSummary(summary: string): string {
  if (!isRecordedSummary(summary)) return summary;
  const text = summary.replace(PREFACE, "").trim();
  const mark = BODY.exec(text);
  const body = mark && (mark.index === 0 || ANALYSIS.test(text)) ? text.slice(mark.index + mark[0].length) : text;
  return body.split(ORDERS)[0]?.trim() || summary;
}
