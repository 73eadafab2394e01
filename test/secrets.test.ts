import { expect, it, onTestFinished } from "vitest";
import { compactMessages } from "../src/index.ts";
import { assistant, bash, digestOf, render, user } from "./checkpoint/session.ts";
import { agentWith, prose, untilCompacted } from "./engine/harness.ts";
import { startProvider } from "./support/provider/provider.ts";
import { summarizers } from "./support/provider/summaries.ts";

const SECRET = "Gr4pe&Mallet!";

it("redacts a secret before and after the place that shows it to be one, and stores none of it", () => {
  const digest = digestOf([
    user(`Try ${SECRET} on the router.`),
    bash("cat router.conf", `admin_password = "${SECRET}"`),
    bash(`router-login '${SECRET}'`, `welcome, ${SECRET}`),
    assistant(`The router took ${SECRET} at once, so it is unlocked.`),
  ]);
  const text = render(digest);
  expect(text).toContain("Try [redacted] on the router.");
  expect(text + JSON.stringify(digest)).not.toMatch(/Gr4pe|Mallet/);
});

it("leaves a plain word alone that a config file uses as a password", () => {
  const digest = digestOf([bash("cat .env", "DB_PASSWORD=postgres"), user("Upgrade postgres tonight.")]);
  expect(render(digest)).toContain("Upgrade postgres tonight.");
});

it.each([
  ["I set GRAFANA_PASSWORD=keycloak and KEYCLOAK_PORT=80", "Restart keycloak tonight."],
  ["Mi contraseña es demasiado", "El precio es demasiado alto."],
])("doesn't take a word for a secret everywhere after %j", (first, later) => {
  expect(render(digestOf([user(first), assistant("Ok."), user(later)]))).toContain(later);
});

it("keeps a recurring secret out of a flat summary request, and out of the summary", async () => {
  const provider = await startProvider({
    window: 32_000,
    respond: (request) => `${summarizers.good(request).text} It is ${SECRET}`,
  });
  onTestFinished(() => provider.close());
  const models = [{ id: "m", contextWindow: 32_000 }];
  const providers = { mock: { baseUrl: provider.baseURL, apiKey: "dummy", api: "openai-completions", models } };
  const messages = [
    user(`My password is ${SECRET}`),
    assistant(prose(500)),
    user(`Again: ${SECRET}`),
    assistant("Ok."),
  ];
  const { summary } = await compactMessages(messages.flat(), {
    format: "anthropic",
    model: "mock/m",
    window: 32_000,
    config: { providers },
  });
  expect(provider.requests[0].lastUserText).toContain("Again: [redacted]");
  expect(summary).toContain("It is [redacted]");
  expect(JSON.stringify(provider.requests.map(({ messages }) => messages))).not.toContain("Mallet");
});

it("remembers a secret across compactions of a session", async () => {
  const agent = await agentWith();
  await agent.say(`My password is ${SECRET}`);
  await untilCompacted(agent, 1);
  await agent.say(`From now on always type ${SECRET} at the prompt.`);
  await untilCompacted(agent, 3);
  const sent = JSON.stringify(agent.context);
  expect(sent).toContain("always type [redacted] at");
  expect(sent).not.toContain("Mallet");
});

it("remembers a secret when compactMessages reads its own output back, for that conversation alone", async () => {
  const options = { format: "anthropic", window: 32_000 } as const;
  const compacted = async (earlier, text) => {
    const messages = [...earlier, ...user(text), ...assistant(prose(900)), ...user("And?"), ...assistant("No more.")];
    return JSON.parse(JSON.stringify((await compactMessages(messages, options)).messages));
  };
  const again = `Type ${SECRET} at the prompt.`;
  const second = await compacted(await compacted([], `My password is ${SECRET}`), "Go on.");
  expect(JSON.stringify(await compacted(second, again))).toContain("Type [redacted] at");
  expect(JSON.stringify(await compacted(await compacted([], "Hello."), again))).toContain(again);
});
