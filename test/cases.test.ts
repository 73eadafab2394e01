import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { codecFor } from "../src/formats/codecs.ts";
import { compactMessages } from "../src/index.ts";
import { startProvider } from "./support/provider/provider.ts";
import { summarizers } from "./support/provider/summaries.ts";
import { problemsIn } from "./support/provider/validate.ts";
import { hasSharedData, sharedPath } from "./support/shared-data.ts";

const numbered = (count, text, from = 1) => Array.from({ length: count }, (_, at) => text.replace("@", from + at));
const stringsIn = (value) => (typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(stringsIn));
const KEYS = /0f1e2d3c4b|aa1e2d3c4b|DummyDummy/;

/** For each case: what the context afterwards has and lacks, and the window if it isn't 200,000. */
const CASES = {
  declined: {
    has: [
      /charge_card.*card declined/,
      /S-7 → Fehler/,
      /→ .*requires_confirmation/,
      /QXKZTB.*14C.*612\.4/,
      "http_post path=/v1/refunds → 201",
    ],
    lacks: ["Already done", "- /v1/refunds"],
  },
  "denied-as-done": {
    has: [
      /send_email.*was rejected/,
      /refund_order.*User rejected/,
      /B-2002.*not approved/,
      "approval-pending",
      /git push.*\[rejected\]/,
    ],
  },
  "unfinished-as-done": { has: ["npm publish → [exit code 1] npm error 403"], lacks: ["Jobs"] },
  "other-verbs": { has: ["purchase_ticket", "reserve_table", "enviar_correo", "v1/payouts", "UPDATE prices"] },
  "codex-code-mode": { has: ["git commit -am 'Round once' && git push → [main 4be91c2]"] },
  "many-actions": { has: numbered(100, "member=m@x") },
  "todo-long": { has: numbered(8, "Port screen @x", 23), lacks: ["Port screen 22x"] },
  "plan-approved": { has: [/1\. Add a nullable(?:.*\n){6}7\. Remove the feature flag last/] },
  "plan-in-reply": { has: [/1\. Add a nullable(?:.*\n){6}7\. Remove the feature flag last/, "</proposed_plan>"] },
  "shell-running": { has: ["48213: python reindex.py --all"] },
  "subagent-running": { has: [/a0f3c9e1b7d24a6c0: .*billing/, /a1f3\w+: .*shipping/, /a2f3\w+: .*returns/] },
  "project-rules-claude": { has: ["(project instructions):\n\nNever run migrations against the live database."] },
  "project-rules-codex": { has: ["Never run migrations against the live database.", "<cwd>/srv/shop</cwd>"] },
  "skill-lost": { has: ["Always write sums in euros. Never use the passive voice."] },
  "plan-mode-on": { has: ["Plan mode is active. You must not edit files"] },
  "deferred-tools": { has: ["tool_reference\ncalendar_move_event"] },
  "cron-prompt": { has: ["post a digest of five lines to the ops channel. Never include customer names."] },
  heartbeat: { has: [/\(open request\) "Book the hall/] },
  "side-question": { has: [/\(open request\) "Now add refunds/] },
  dates: { has: [/2026-03-02.*\n?.*The dentist is tomorrow/] },
  attachments: { has: ["lease-final.pdf", "image/png"] },
  "stale-address": { window: 8_000, has: ["Eichenweg 92"] },
  "long-brief-cut": { window: 128_000, has: numbered(12, "Analysis @x.") },
  "who-spoke": { has: ["And never touch the migrations folder."], lacks: ["mail every draft"] },
  "cline-feedback": {
    has: ['"Never destroy anything in the old project."', "- infra/main.tf"],
    lacks: ["always keep a checklist"],
  },
  "secret-shapes": { has: ["[redacted]"], lacks: [KEYS] },
};

describe.skipIf(!hasSharedData())("the shared cases", () => {
  const folder = sharedPath("..", "cases");
  const messagesOf = (name) => {
    const file = JSON.parse(readFileSync(`${folder}/${name}.json`, "utf8"));
    return file.messages ?? file;
  };

  async function withModel(name, window, respond = summarizers.good) {
    const provider = await startProvider({ window: 200_000, respond });
    onTestFinished(() => provider.close());
    const models = [{ id: "m", contextWindow: 200_000 }];
    const providers = { mock: { baseUrl: provider.baseURL, apiKey: "dummy", api: "openai-completions", models } };
    const { summary } = await compactMessages(messagesOf(name), { model: "mock/m", window, config: { providers } });
    return { summary, asked: provider.requests.map((request) => request.lastUserText).join("\n") };
  }

  it("all have a test", () => {
    const names = readdirSync(folder).flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []);
    expect(names.sort()).toEqual([...Object.keys(CASES), "rule-wording"].sort());
  });

  it.each(Object.entries(CASES))(
    "%s holds, also when compacted again",
    async (name, { window = 200_000, has, lacks = [] }) => {
      const first = await compactMessages(messagesOf(name), { window });
      const { format } = first;
      const reply = codecFor(format).write("assistant", "Still on it.", 0);
      const second = await compactMessages([...first.messages, reply], { window, format });
      expect([first.compacted, second.compacted]).toEqual([true, true]);
      // A reply may answer the open request.
      const isAboutRequests = name === "heartbeat" || name === "side-question";
      for (const { messages } of isAboutRequests ? [first] : [first, second]) {
        const context = stringsIn(messages).join("\n");
        expect(problemsIn(format, messages)).toEqual([]);
        for (const text of has) expect(context).toMatch(text);
        for (const text of lacks) expect(context).not.toMatch(text);
      }
    },
  );

  it("a flat summary request has dates and no keys", async () => {
    expect((await withModel("dates", 200_000)).asked).toMatch(/\[1\] user \(.*2026-03-02/);
    expect((await withModel("secret-shapes", 200_000)).asked).not.toMatch(KEYS);
  });

  it("rule-wording keeps the four rules that a model points at", async () => {
    const typed = messagesOf("rule-wording").flatMap(({ role, content }) => (role === "user" ? content : []));
    const rules = typed.slice(1).filter((text) => !/Nachricht \d/.test(text));
    const keep = `<keep>\n${rules.map((rule) => `KEEP: ${rule}`).join("\n")}\n</keep>`;
    const answer = `## Ziel\nDer Nutzer sucht in den Nachrichten vom Verein die Sache mit dem Sommerfest.\n${keep}`;
    const { summary } = await withModel("rule-wording", 16_000, () => answer);
    expect(rules).toHaveLength(4);
    for (const rule of rules) expect(summary).toContain(rule);
  });
});
