import fc from "fast-check";
import { expect, it } from "vitest";
import { createEngine } from "../../src/index.ts";
import { spacedTermsOf, termsOf } from "../../src/store/terms.ts";

it("indexes a text under the very terms that a query for it has", () => {
  const unit = fc.constantFrom(..."aB7_-./\\:@ ,\n(é\u0301я数据🚀—\u00a0\ud800", "parseHttp", "running");
  const property = fc.property(fc.string({ unit, maxLength: 60, size: "max" }), (text) => {
    expect(new Set(spacedTermsOf(text).split(" ").filter(Boolean))).toEqual(termsOf(text));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it("finds the latest uses of a very common word, and old ones that a filter or a second word asks for", async () => {
  const engine = await createEngine({ store: ":memory:" });
  const later = Array.from({ length: 1_200 }, () => ({ role: "user", content: "Another parcel." }));
  const messages = [{ role: "user", name: "Ann", content: "The parcel went to Oslo." }, ...later];
  const session = await engine.resume({ format: "openai-chat", messages });
  const found = async (query, options) => (await session.search(query, options)).map(({ seq }) => seq);
  expect(await found("parcel", { limit: 2 })).toEqual([1_201, 1_200]);
  expect(await found("parcel", { speaker: "Ann" })).toEqual([1]);
  expect(await found("parcel Oslo", { limit: 1 })).toEqual([1]);
  await engine.close();
});
