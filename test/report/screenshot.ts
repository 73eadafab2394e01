// Makes docs/images/inspect.png from a scripted session: npx tsc && scripts/with-node24 node test/report/screenshot.ts
import { mkdtempSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildReport } from "../../src/hosts/report/build-report.ts";
import { htmlOf } from "../../src/hosts/report/html.ts";
import { startAgent } from "../support/agent.ts";
import { withSummarizer } from "../support/provider/summaries.ts";
import { launchChromium } from "./chromium.ts";

const MODULES = "cart tax coupons shipping invoices refunds credits payouts ledger reports exports emails".split(" ");
const RULE = "Never change a column's type in place: add the new column, backfill it, then switch.";
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");
const call = (name, input, text) => ({ text, toolCalls: [{ name, input }] });

const narrative = (done) => `## Goal
Move every amount in the shop from floating-point dollars to integer cents, one module at a time.

## Decisions
- Round once, on the order's total: rounding each line made tax drift by a cent.

## Done
- Converted to cents, with passing tests: ${done.join(", ")}.

## Next
- Convert ${MODULES[done.length]}, run its tests, then backfill the cents columns on staging.

<keep>\nKEEP: ${RULE}\n</keep>\n<memory>\n- Amounts are integer cents, rounded once on the total.\n</memory>`;

const done = [];
let reply = "";
const realNow = Date.now;
let offset = Date.UTC(2026, 2, 9, 9, 30) - realNow();
Date.now = () => realNow() + offset;
const agent = await startAgent({
  window: 16_000,
  models: [{ id: "scripted", contextWindow: 16_000, cost: { input: 3, output: 15, cacheRead: 0.3 } }],
  request: { model: "mock/scripted", recall: true, maxOutputTokens: 500 },
  provider: {
    respond: withSummarizer(
      () => narrative(done),
      () => reply,
    ),
  },
});

async function step(content, answer) {
  reply = answer;
  offset += 70_000;
  const id = agent.sent.at(-1)?.tool_calls?.[0].id;
  await agent.step([id ? { role: "tool", tool_call_id: id, content } : { role: "user", content }]);
  await agent.engine.idle();
}

await step(`Move every amount in the shop from floating-point dollars to integer cents. ${RULE}`, "I'll go by module.");
await agent.session.pin("Staging is shop-staging-2.");
for (const [index, name] of MODULES.entries()) {
  const path = `src/${name}/amounts.ts`;
  const test = { command: `npm test -- ${name}` };
  const source = lines(70 + ((index * 53) % 110), (n) => `export const ${name}Fee${n} = (price) => price * 0.${n};`);
  const passes = lines(30 + ((index * 29) % 60), (n) => `ok ${n} - ${name} adds up case ${n} to the cent`);
  const ask = [`Now do ${name}.`, `Good. Next, ${name}.`, `Same for ${name}, please.`][index % 3];
  await step(ask, call("read", { path }, `I'll start with the amounts in ${name}.`));
  await step(`// ${path}\n${source}`, call("edit", { path, from: "price * rate", to: "share(cents, rate)" }));
  await step(`Edited ${path}.`, call("bash", test));
  if (index % 3 === 1) {
    const failure = `not ok 1 - ${name} splits 1999 cents three ways: expected 1999, got 1998\n${passes}`;
    await step(failure, call("edit", { path, from: "Math.floor", to: "allocate" }, "The split loses a cent."));
    await step(`Edited ${path}.`, call("bash", test));
  }
  await step(passes, `The ${name} module is in cents, and its tests pass.`);
  done.push(name);
}

const file = join(mkdtempSync(join(tmpdir(), "throughline-")), "page.html");
await writeFile(
  file,
  htmlOf(await buildReport(agent.session, { config: agent.engine.config, title: "move-to-cents" })),
);
await agent.close();

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1400, height: 1120 }, locale: "en-GB", timezoneId: "UTC" });
await page.goto(pathToFileURL(file).href);
await page.getByRole("searchbox").fill("shippingFee12");
await page.locator("summary").click();
await page.locator(".body").waitFor();
await page.screenshot({ path: join(import.meta.dirname, "../../docs/images/inspect.png") });
await browser.close();
console.log(`The page is ${file}.`);
