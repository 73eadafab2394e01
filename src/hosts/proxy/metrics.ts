import type { EngineEvent } from "../../index.ts";

const COUNTERS = {
  requests_total: "Requests that have ended, by API and status. 499 is a client that went away.",
  request_seconds_total: "Time from the start of each request to the end of its response.",
  compactions_total: "Compactions, by trigger and by whether they lack a model's summary.",
  compaction_waits_total: "Compactions for which a request had to wait.",
  compaction_wait_seconds_total: "Time that requests waited for a summary.",
  compacted_tokens_total: "Tokens that compactions took out of the context.",
  summary_failures_total: "Summaries that could not be written.",
  overflows_total: "Requests that the upstream found too large.",
  side_calls_total: "Calls for summaries and memory notes, by purpose and by whether they failed.",
  side_call_tokens_total: "Input and output tokens of those calls.",
  side_call_used_tokens_total: "Tokens of the calls whose answer went into a checkpoint or a note.",
  store_unavailable_total: "Times that a request went on without the store.",
} as const;

type Counter = keyof typeof COUNTERS;

/** This process's counters. Labels come from fixed sets, never from a request. */
export class Metrics {
  readonly #series = new Map<Counter, Map<string, number>>();

  add(counter: Counter, amount = 1, labels: Readonly<Record<string, string | number | boolean>> = {}): void {
    const pairs = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);
    const key = pairs.length > 0 ? `{${pairs.join(",")}}` : "";
    const series = this.#series.get(counter) ?? new Map<string, number>();
    this.#series.set(counter, series.set(key, (series.get(key) ?? 0) + amount));
  }

  observe(event: EngineEvent): void {
    if (event.type === "summary-failed") this.add("summary_failures_total");
    if (event.type === "overflow") this.add("overflows_total");
    if (event.type === "store-unavailable") this.add("store_unavailable_total");
    if (event.type === "side-calls-used") this.add("side_call_used_tokens_total", event.tokens);
    if (event.type === "side-call") {
      // A model's name comes from the request, so it is no label.
      const labels = { purpose: event.purpose, failed: event.failed };
      this.add("side_calls_total", 1, labels);
      this.add("side_call_tokens_total", event.tokens, labels);
    }
    if (event.type !== "compaction-complete") return;
    const { trigger, degraded, tokensBefore, tokensAfter, waitedMilliseconds } = event.checkpoint;
    this.add("compactions_total", 1, { trigger, degraded });
    this.add("compacted_tokens_total", Math.max(tokensBefore - tokensAfter, 0));
    if (waitedMilliseconds === undefined) return;
    this.add("compaction_waits_total");
    this.add("compaction_wait_seconds_total", waitedMilliseconds / 1000);
  }

  /** In Prometheus's text format. */
  render(inFlight: number): string {
    const family = (name: string, type: string, help: string, series: Iterable<[string, number]>): string[] => [
      `# HELP throughline_${name} ${help}`,
      `# TYPE throughline_${name} ${type}`,
      ...[...series].map(([labels, value]) => `throughline_${name}${labels} ${value}`),
    ];
    const counters = Object.entries(COUNTERS).flatMap(([name, help]) =>
      family(name, "counter", help, this.#series.get(name as Counter) ?? [["", 0]]),
    );
    return `${[...counters, ...family("requests_in_flight", "gauge", "Requests being served.", [["", inFlight]])].join("\n")}\n`;
  }
}
