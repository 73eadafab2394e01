// Usage: scripts/with-node24 node bench/spend.ts [TURNS]
import { spenders, spendOf } from "../test/safety/spend.ts";
import { percent, table } from "./markdown.ts";

const conversation = { window: 16_000, turns: Number(process.argv[2] ?? 200) };

const rows = [];
let appending: number | undefined;
for (const [name, spender] of Object.entries({ "Only appends": {}, ...spenders(conversation.window) })) {
  const { calls, tokens, waiting } = await spendOf(spender, conversation);
  appending ??= tokens;
  rows.push({
    Client: name,
    "Side calls": calls,
    Tokens: tokens,
    "Against appending": tokens / appending,
    Target: spender.most && `at most ${spender.most}`,
    "Turns that wait": percent(waiting),
  });
}
console.log(table(rows));
