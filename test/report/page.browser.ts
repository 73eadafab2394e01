import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { htmlOf } from "../../src/hosts/report/html.ts";
import { launchChromium } from "./chromium.ts";
import { AWKWARD, chat, compactedAgent, keptWords, prose, prunedAgent, reportOf, workplace } from "./support.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Every test also fails on a script error, a refusal by the page's policy or a request for anything else. */
async function open(context, path, options) {
  const page = await browser.newPage(options);
  const url = pathToFileURL(path).href;
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  context.onTestFinished(async () => {
    await page.close();
    expect(trouble).toEqual([]);
  });
  await page.goto(url);
  return page;
}

async function openLog(context, messages, name = "log.json") {
  const { home, save, run } = workplace(context);
  save(name, messages);
  expect((await run(["inspect", name, "-o", "page.html"])).code).toBe(0);
  return open(context, join(home, "page.html"));
}

async function openReport(context, report, options) {
  const path = join(workplace(context).home, "page.html");
  await writeFile(path, htmlOf(report));
  return open(context, path, options);
}

const listed = (page) => page.locator(".message").evaluateAll((rows) => rows.map((row) => Number(row.dataset.seq)));
const search = (page, text) => page.getByRole("searchbox").fill(text);

test("conversation text and the file's name stay text", async (context) => {
  const page = await openLog(context, chat(AWKWARD), "<b>bold.json");
  for (const summary of await page.locator("summary").all()) await summary.click();
  await expect.poll(() => page.locator(".body pre").count()).toBe(AWKWARD.length);
  const shown = await page.locator(".body pre").evaluateAll((all) => JSON.stringify(all.map((pre) => pre.textContent)));
  expect(JSON.parse(shown)).toEqual(AWKWARD.map((text) => text.replace("\0", "␀")));
  expect(await page.title()).toBe("<b>bold.json · Throughline");
  expect(await page.locator("img, script, h1 b").count()).toBe(0);
  expect(await page.locator(".chart").innerText()).toContain("estimated from the text");
  expect(await page.locator(".compactions").innerText()).toContain("None so far");
});

test("search takes words, phrases and punctuation literally, in any case or accent form", async (context) => {
  const page = await openLog(context, chat(["Red fox (a+b)", "the FOX is red", "cafe\u0301 ОШИБКА", "aab"]));
  const expected = {
    "fox red": [1, 2],
    '"red fox"': [1],
    "“red fox”": [1],
    "(a+b": [1],
    "café ошибка": [3],
    "\\": [],
    "": [1, 2, 3, 4],
  };
  for (const [query, seqs] of Object.entries(expected)) {
    await search(page, query);
    expect(await listed(page), query).toEqual(seqs);
  }
});

test("the keyboard reaches the chart, every compaction, the filters and a found message", async (context) => {
  const report = await reportOf(await compactedAgent(context));
  const [earlier, last] = report.compactions.slice(-2);
  const page = await openReport(context, report);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const checkpoint = () => page.locator(".checkpoint pre").textContent();

  await press("Tab", "Home");
  expect(await page.locator(".tip").innerText()).toContain(`${report.sizes[0].tokens} tokens`);
  expect(await page.getByRole("radio", { name: "Now" }).isChecked()).toBe(true);
  expect(await checkpoint()).toBe(report.now.checkpoint);
  await page.getByRole("button", { name: "Clipped" }).press("Enter");
  expect(await listed(page)).toEqual(last.clipped);
  await page.getByRole("button", { name: "All" }).press("Enter");

  await page.locator(".plot").focus();
  await press("Tab", "ArrowUp", "ArrowUp");
  expect(await checkpoint()).toBe(earlier.checkpoint);
  expect(await page.locator(".message .fate.summarised").count()).toBe(earlier.through);
  expect(await page.locator(".pins").innerText()).toContain("Answer in English.");

  await press("/");
  await page.keyboard.type("zx-4471");
  expect(await listed(page)).toEqual([1]);
  expect(await page.locator(".checkpoint mark").first().textContent()).toBe("ZX-4471");
  await press("ArrowDown", "Enter");
  await page.locator(".body").waitFor();
  await press("Tab", "Tab", "Enter", "ArrowDown");
  expect(await page.locator(":focus .seq").textContent()).toBe("2");
});

test("a marker on the chart selects its compaction", async (context) => {
  const report = await reportOf(await compactedAgent(context));
  const page = await openReport(context, report);
  await page.locator('.marker[data-number="1"] text').click();
  expect(await page.locator(".checkpoint pre").textContent()).toBe(report.compactions[0].checkpoint);
  expect(await page.getByRole("radio", { name: "Compaction 1" }).isChecked()).toBe(true);
});

test("follows the colour scheme and fits a phone", async (context) => {
  const report = { ...(await reportOf(await compactedAgent(context))), title: "long".repeat(40) };
  const page = await openReport(context, report, { viewport: { width: 320, height: 700 } });
  const brightness = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  expect(await brightness()).toBeGreaterThan(200);
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await brightness()).toBeLessThan(50);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
});

test("draws only a few of 10,000 messages, and reaches the rest", async (context) => {
  const page = await openLog(context, chat(Array.from({ length: 10_000 }, (_, at) => prose(`item${at + 1}.`, 20))));
  expect((await listed(page)).length).toBeLessThan(200);
  await page.locator("summary").first().focus();
  for (let turn = 0; turn < 10; turn++) await page.keyboard.press("PageDown");
  expect(await page.locator(":focus .seq").textContent()).toBe("151");
  await search(page, "item9876.");
  expect(await listed(page)).toEqual([9_876]);
});

test("finds a word in the middle of a 50 MB message and shows only its surroundings", async (context) => {
  const report = await reportOf(await compactedAgent(context));
  const half = "a line of output\n".repeat(1_500_000);
  const messages = report.messages.with(1, { ...report.messages[1], text: `${half}needle${half}` });
  const page = await openReport(context, { ...report, messages });
  await search(page, "needle");
  await page.locator("summary").click();
  expect(await page.locator(".body mark").textContent()).toBe("needle");
  expect((await page.locator(".body pre").textContent()).length).toBe(20_000);
  await page.getByRole("button", { name: "End" }).click();
  expect(await page.locator(".footer").innerText()).toContain("51,000,006 of 51,000,006");
});

test("a search marks every compaction, and words that stand apart are one click away", async (context) => {
  const agent = await compactedAgent(context);
  await agent.say("Is the code for the harbour still good?");
  const page = await openReport(context, await reportOf(agent));
  await search(page, "harbour code");
  expect(await listed(page)).toEqual([1]);
  expect(await page.locator(".verdict strong").innerText()).toBe("Still in view, in the checkpoint.");
  expect(new Set(await page.locator(".presence").allInnerTexts())).toEqual(new Set(["In the checkpoint"]));
  await page.getByRole("button", { name: "Add 1 with the words apart" }).click();
  expect(await listed(page)).toHaveLength(2);
  await search(page, "English harbour");
  expect(await page.locator(".checkpoint .tag").innerText()).toBe("No match here");
});

test("shows what is left of a pruned result, and that a match isn't part of it", async (context) => {
  const agent = await prunedAgent(context);
  const page = await openReport(context, await reportOf(agent));
  await search(page, "disk full");
  expect(await page.locator(".messages").innerText()).toContain("As the model sees them now");
  expect(await page.locator("summary").innerText()).toMatch(/match left out.*Pruned/s);
  await page.locator("summary").click();
  const sent = (await agent.session.context()).find(({ role }) => role === "tool").content;
  expect(await page.getByRole("region", { name: "What is left of message 5" }).textContent()).toBe(sent);
  expect(await page.locator(".body mark").allTextContents()).toEqual(["disk full"]);
});

test("shows kept words, replaced ones and the standing context, all as text", async (context) => {
  const page = await openReport(context, await reportOf(await keptWords(context)));
  expect(await page.locator(".pins li").allInnerTexts()).toEqual([
    expect.stringMatching(/kept words\s*Parcels go to the <b>mill<\/b> now\..*in this checkpoint/s),
    expect.stringMatching(/Parcels go to the boathouse\..*replaced by #\d/),
  ]);
  await page.getByRole("button", { name: "Standing context" }).click();
  expect(await page.locator(".checkpoint pre").textContent()).toContain("<INSTRUCTIONS>\nIndent with tabs.");
  await search(page, "indent with tabs");
  expect(await page.locator(".checkpoint mark").textContent()).toBe("Indent with tabs");
});

test("badges an image, and lists encrypted reasoning only when asked", async (context) => {
  const image = { type: "input_image", image_url: "data:image/png;base64,AAAA" };
  const page = await openLog(context, [
    { type: "message", role: "user", content: [{ type: "input_text", text: "See this." }, image] },
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "gAAAA" },
    { type: "message", role: "assistant", content: [{ type: "output_text", text: "Seen." }] },
  ]);
  expect(await listed(page)).toEqual([1, 3]);
  expect(await page.locator(".badge").allInnerTexts()).toEqual(["image"]);
  await page.getByRole("button", { name: "Unreadable" }).click();
  expect(await page.locator(".badge").allInnerTexts()).toEqual(["encrypted reasoning"]);
});

test("Show earlier and Show later leave the focus in sight", async (context) => {
  const page = await openLog(context, chat(Array.from({ length: 1_000 }, (_, at) => `item${at}`)));
  await page.locator(".plot").click();
  for (const name of ["Show earlier", "Show later"]) {
    const before = (await listed(page)).length;
    await page.getByRole("button", { name }).focus();
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    await page.keyboard.press("Enter");
    const [focus, list] = [
      await page.locator("summary:focus").boundingBox(),
      await page.locator(".list").boundingBox(),
    ];
    expect((await listed(page)).length).toBeGreaterThan(before);
    expect(focus.y + 1).toBeGreaterThan(list.y);
    expect(focus.y + focus.height - 1).toBeLessThan(list.y + list.height);
  }
});

test("on a phone the table fits, and a tap on the chart gives a reading before it goes anywhere", async (context) => {
  const agent = await compactedAgent(context);
  await agent.session.undo();
  const report = await reportOf(agent);
  const compactions = report.compactions.map((compaction) => ({ ...compaction, degraded: true }));
  const phone = { viewport: { width: 320, height: 700 }, hasTouch: true, isMobile: true };
  const page = await openReport(context, { ...report, compactions }, phone);
  const overflow = () => page.locator(".rows").evaluate((pane) => pane.scrollWidth - pane.clientWidth);
  expect(await overflow()).toBe(0);
  await page.locator(".plot").tap();
  expect(await page.locator(".tip").innerText()).toContain("tokens");
  expect(await page.locator(".message[open]").count()).toBe(0);
  await page.getByRole("button", { name: "Open the message" }).tap();
  await page.locator(".message[open]").waitFor();
  await search(page, "harbour");
  expect(await overflow()).toBe(0);
});

test("shows a session that has no messages", async (context) => {
  const { engine } = await compactedAgent(context);
  const session = await engine.session("empty", { format: "anthropic" });
  const page = await openReport(context, await reportOf({ engine, session }));
  await page.locator(".plot").click();
  expect(await page.locator(".list").innerText()).toBe("The session has no messages.");
});
