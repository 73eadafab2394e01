import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { ThroughlineError } from "../../src/error.ts";
import { diagnose, isRateLimit, lowerCap, retryAfter } from "../../src/models/diagnose.ts";
import { startProvider } from "../support/provider/provider.ts";

const refusal = (status, message, more = {}) => Object.assign(new Error(message), { status, ...more });
const wrapped = (cause) => new ThroughlineError("summary_failed", "No summary.", { cause });
const UNSIZED = refusal(429, "This request would exceed your rate limit of 30,000 input tokens per minute.");

test("a request larger than a minute's allowance is an overflow, and one that only has to wait is not", () => {
  const sized = (tokens) => refusal(429, `Rate limit on tokens per min (TPM): Limit 30000, Requested ${tokens}.`);
  expect(diagnose(sized(45_000))).toEqual({ kind: "overflow", guessed: true, limit: 30_000, requested: 45_000 });
  expect(diagnose(sized(9_000)).kind).toBe("rate_limit");
  expect(diagnose(UNSIZED, { tokens: 40_000, accepted: 20_000 })).toMatchObject({ kind: "overflow", limit: 30_000 });
  expect(diagnose(UNSIZED, { tokens: 40_000, accepted: 35_000 }).kind).toBe("rate_limit");
  expect(diagnose(UNSIZED).kind).toBe("rate_limit");
});

test("our own overflow and a body that is too large keep their details", () => {
  const own = new ThroughlineError("overflow", "Too large.", { details: { limit: 8_000 } });
  expect(diagnose(own)).toEqual({ kind: "overflow", limit: 8_000 });
  expect(diagnose(refusal(413, "Request Entity Too Large"))).toEqual({ kind: "overflow", unit: "bytes" });
});

test.each([
  [8_000, 4_096, 1, 4_096],
  [4_096, 4_096, 2, 4_095],
  [4_095, 4_096, 3, 2_047],
  [8_000, undefined, 1, 4_000],
  [20, undefined, 1, undefined],
  [undefined, 4_096, 1, undefined],
])("after a cap of %s, with room for %s at try %i, comes %s", (asked, room, tries, next) => {
  expect(lowerCap(asked, room, tries)).toBe(next);
});

test("Retry-After is read from an official client's error, however it is wrapped", async () => {
  const error = { status: 429, message: "Slow down", headers: { "retry-after": "7" } };
  const provider = await startProvider({ respond: () => ({ error }) });
  onTestFinished(() => provider.close());
  const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "dummy", maxRetries: 0 });
  const messages = [{ role: "user", content: "Hi" }];
  const thrown = await client.chat.completions.create({ model: "m", messages }).catch(wrapped);
  expect([retryAfter(thrown), isRateLimit(thrown)]).toEqual([7_000, true]);
});

test("Retry-After may be in milliseconds, a date, or nonsense", () => {
  const waitFor = (responseHeaders) => retryAfter({ lastError: refusal(429, "No", { responseHeaders }) });
  expect(waitFor({ "retry-after-ms": "250", "retry-after": "1" })).toBe(250);
  expect(waitFor({ "retry-after": new Date(Date.now() + 600_000).toUTCString() })).toBeGreaterThan(500_000);
  expect(waitFor({ "retry-after": "soon" })).toBeUndefined();
  expect(waitFor({})).toBeUndefined();
  expect(isRateLimit(wrapped(refusal(500, "Oops")))).toBe(false);
});
