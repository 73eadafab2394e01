import { describe, expect, it } from "vitest";
import { EMPTY_DIGEST, updateDigest } from "../../src/checkpoint/digest.ts";
import { parseCheckpoint } from "../../src/checkpoint/parse.ts";
import { assistant, bash, checkpointOf, listed, read, render, tool, turns, user } from "./session.ts";

const calls = (steps, options?) => listed(checkpointOf(steps, options), "Calls");
const paths = (text, caption) => listed(text, caption).replace(/ → .*/g, "");

describe("files", () => {
  const patch = "*** Begin Patch\n*** Update File: src/cart.py\n@@\n+total = 1\n*** End Patch";

  it.each([
    ["an edit tool", tool("edit", { path: "/app/src/cart.py", oldText: "a", newText: "b" })],
    ["a write tool", tool("Write", { file_path: "/app/src/cart.py", content: "x" })],
    ["a tool that searches too", tool("search_replace", { file_path: "/app/src/cart.py", old_string: "a" })],
    ["a diff", tool("apply_diff", { path: "/app/src/cart.py", diff: "+a" })],
    ["an editor with commands", tool("text_editor", { command: "str_replace", path: "/app/src/cart.py" })],
    ["a patch", tool("shell", { command: ["apply_patch", patch], workdir: "/app" })],
    ["a here-document", bash("cd /app && cat > src/cart.py <<'EOF'\nif a > b.size: pass\nEOF")],
    ["sed", tool("shell", { command: ["bash", "-lc", "sed -i 's/a.x/b.y/' src/cart.py"], workdir: "/app" })],
  ])("records a change made through %s", (_, step) => {
    expect(paths(checkpointOf([step]), "Files changed")).toBe("- /app/src/cart.py");
  });

  it.each(["git rm --cached local.env", "git rm -rn local.env", "git mv --dry-run local.env old.env"])(
    "doesn't call a file deleted after %s",
    (command) => {
      const text = checkpointOf([bash(command, "Exit code: 0")]);
      expect(text).toContain(command);
      expect(text).not.toMatch(/Files (?:deleted|changed)/);
    },
  );

  it("keeps read files apart from changed ones, and lists no symbols", () => {
    const text = checkpointOf([
      bash("cat lib/tax.py", "class Invoice: ..."),
      tool("Edit", { file_path: "lib/cart.ts", new_string: "const cartTotal = 0" }),
    ]);
    expect(listed(text, "Files changed")).toBe("- lib/cart.ts");
    expect(listed(text, "Files read")).toBe("- lib/tax.py");
    expect(text).not.toMatch(/Invoice|cartTotal/);
  });

  it("shows what came back from a change that nothing vouches for, and takes no URL for a file", () => {
    const text = checkpointOf([
      tool("write_file", { path: "menu.md" }, "Zugriff verweigert"),
      tool("api_put", { path: "/v2/menus" }, "204"),
    ]);
    expect(listed(text, "Files changed")).toBe("- menu.md → Zugriff verweigert");
    expect(listed(text, "Calls")).toBe("- #3 api_put path=/v2/menus → 204");
  });

  it("shows a complaint that the exit code hides", () => {
    const complaint = "mv: cannot move 'a.cfg': Operation not permitted";
    const text = checkpointOf([bash("mv a.cfg b.cfg; date", `Exit code: 0\n${complaint}\nMon 2 March`)]);
    expect(listed(text, "Files changed")).toBe(`- b.cfg → ${complaint}`);
  });

  it("follows a file into a folder", () => {
    const text = checkpointOf([bash("mv kiln.py old/"), bash("mv old/kiln.py .")]);
    expect(paths(text, "Files changed")).toBe("- kiln.py");
    expect(paths(text, "Files deleted")).toBe("- old/kiln.py");
  });

  it("doesn't call a file changed when the edit failed", () => {
    const text = checkpointOf([tool("edit", { path: "lib/cart.ts" }, "Could not find the text", true)]);
    expect(paths(text, "Files changed")).toBe("");
    expect(listed(text, "Calls")).toBe("- #1 edit lib/cart.ts → [error] Could not find the text");
  });

  it("says that a file is gone", () => {
    const text = checkpointOf([tool("write", { path: "lib/old.ts" }), bash("git mv lib/old.ts lib/new.ts")]);
    expect(paths(text, "Files changed")).toBe("- lib/new.ts");
    expect(paths(text, "Files deleted")).toBe("- lib/old.ts");
  });

  it.each([
    ["a tool of its own", tool("delete_file", { path: "lib/old.ts" })],
    ["an operation", tool("apply_patch", { type: "delete_file", path: "lib/old.ts" })],
    ["a patch", tool("apply_patch", { input: "*** Begin Patch\n*** Delete File: lib/old.ts\n*** End Patch" })],
    ["a move", tool("apply_patch", { input: "*** Begin Patch\n*** Update File: lib/old.ts\n*** Move to: lib/b.ts" })],
  ])("records a removal made through %s", (_, step) => {
    const text = checkpointOf([step]);
    expect(paths(text, "Files deleted")).toBe("- lib/old.ts");
    expect(paths(text, "Files changed")).not.toContain("old.ts");
  });

  it("keeps paths with spaces, backslashes and other scripts", () => {
    const text = checkpointOf([tool("write", { path: "C:\\Мои файлы\\годовой отчёт.md" })]);
    expect(paths(text, "Files changed")).toBe("- C:/Мои файлы/годовой отчёт.md");
  });
});

describe("calls", () => {
  it.each([
    ["a flag", "price is null", true, "[error]"],
    ["a return code", "<returncode>1</returncode>\n<output>\nprice is null\n</output>", false, "[exit code 1]"],
    ["JSON", JSON.stringify({ output: "price is null\n", metadata: { exit_code: 2 } }), false, "[exit code 2]"],
    ["a closing remark", "price is null\n\n(Command exited with code 2)", false, "[exit code 2]"],
  ])("give a verdict that is reported by %s", (_, output, isError, verdict) => {
    expect(calls([bash("npm test", output, isError)])).toBe(`- #1 npm test → ${verdict} price is null`);
  });

  it.each([
    ["anular_pedido", "No se puede: el pedido ya salió"],
    ["wire", '{"state":"awaiting_second_signature"}'],
    ["find_and_archive", "3 archived"],
    ["rent_car", '{"voucher":"RT55QA","total":88.5}'],
  ])("show %s with its result and no verdict", (name, result) => {
    expect(calls([tool(name, { ref: 7 }, result)])).toBe(`- #1 ${name} ref=7 → ${result}`);
  });

  it("keep only the latest run of a command, before the cut or after it, and every attempt at an action", () => {
    const failure = bash("npm test 2>&1 | tail -20", "2 failed", true);
    expect(calls([failure, bash("cd /app && npm test && echo fine", "fine")])).not.toContain("failed");
    expect(calls([failure], { tail: read([bash("npm test")], { after: 2 }) })).toBe("");
    expect(calls([tool("pay", { sum: 5 }), tool("pay", { sum: 5 })])).toBe("- #1 pay sum=5 → ok\n- #3 pay sum=5 → ok");
  });

  it("count the runs that the last stands for, and keep one that went through before a failure", () => {
    const run = (result, isError?) => bash("./pay-rent.sh", result, isError);
    const steps = [run("paid"), run("paid"), run("no funds", true)];
    const expected = "- #3 ./pay-rent.sh → [last of 2 runs] paid\n- #5 ./pay-rent.sh → [error] no funds";
    expect(calls(steps)).toBe(expected);
    const later = updateDigest(parseCheckpoint(checkpointOf(steps)).digest, read([run("paid")], { after: 6 }));
    expect(listed(render(later), "Calls")).toBe("- #7 ./pay-rent.sh → [last of 4 runs] paid");
  });

  it("tell the same command in two folders apart", () => {
    const inFolder = (workdir, result, isError?) => tool("shell", { command: "make", workdir }, result, isError);
    const text = checkpointOf([inFolder("/kiln", "no rule", true), bash("cd /oven && make"), inFolder("/oven", "ok")]);
    const expected = "- #1 cd /kiln && make → [error] no rule\n- #5 make → [last of 2 runs] ok";
    expect(listed(text, "Calls")).toBe(expected);
    expect(listed(render(parseCheckpoint(text).digest), "Calls")).toBe(expected);
  });

  it.each(['"/kiln"', "'/kiln'"])("take the folder %s for the same as without its quotes", (folder) => {
    const steps = [bash(`cd ${folder} && make`, "no rule", true), bash("cd /kiln && make")];
    expect(calls(steps)).toBe("- #3 make → [last of 2 runs] ok");
  });

  it.each([
    ["switch_plan", { title: "Family", status: "active" }],
    ["new_todo", { content: "Water the ferns", status: "pending" }],
    ["delete", { path: "/v3/members/8" }],
  ])("include an app's %s, which is neither a list of steps nor a file", (name, input) => {
    const text = checkpointOf([tool(name, input, "not allowed")]);
    expect(listed(text, "Calls")).toMatch(new RegExp(`^- #1 ${name} .* → not allowed$`));
    expect(text).not.toMatch(/to-dos|Files/);
  });

  it("show how an action's long result ends", () => {
    const result = JSON.stringify({ order: Array.from({ length: 90 }, (_, at) => `item ${at}`), state: "rejected" });
    expect(calls([tool("order", { basket: 3 }, result)])).toMatch(/item 0.* … .*"state":"rejected"}$/);
  });

  it("name the branch that a command entered before it failed", () => {
    const step = bash("git switch -c glaze && make", "Switched to a new branch 'glaze'\nno rule", true);
    expect(checkpointOf([step])).toContain("Branch when last seen: glaze\n");
  });

  it.each([
    ["grep -rn coupon src | head", false],
    ["git -C site status && ls", false],
    ["./rotate-keys.sh prod", true],
    ["find . -name core -delete", true],
    ["echo 1 > /proc/switch", true],
    ["cat jobs | xargs cancel", true],
  ])("list %s unless it is known to only read", (command, isListed) => {
    expect(calls([bash(command)])).toBe(isListed ? `- #1 ${command} → ok` : "");
  });

  it("say that the user refused one, and that another had no result", () => {
    const refused = tool(
      "Bash",
      { command: "rm -r build" },
      "The user doesn't want to proceed with this tool use.",
      true,
    );
    expect(calls([refused, tool("wire", { sum: 5 })[0], user("Stop.")])).toBe(
      "- #1 rm -r build → [refused]\n- #3 wire sum=5 → [no result]",
    );
  });

  it("are found inside a script, with its patch, folder and branch", () => {
    const script = String.raw`const patch = "*** Begin Patch\n*** Update File: /w/oven.c\n*** End Patch";
      await tools.apply_patch(patch); await tools.exec_command({ cmd: 'git commit -am "Heat"', workdir: "/w" });`;
    const raws = [
      { type: "custom_tool_call", call_id: "a", name: "exec", input: script },
      { type: "custom_tool_call_output", call_id: "a", output: "[hot 1a2b3c4] Heat" },
    ];
    const text = render(updateDigest(EMPTY_DIGEST, read(raws, { format: "openai-responses" })));
    expect(listed(text, "Calls")).toBe('- #1 git commit -am "Heat" → [hot 1a2b3c4] Heat');
    expect(paths(text, "Files changed")).toBe("- /w/oven.c");
    expect(text).toContain("folder when last seen: /w\nBranch when last seen: hot\n");
  });

  it("keep the user's answer to a question tool", () => {
    const answer = `User has answered your questions: "Cache?"="Redis". You can now continue with the user's answers in mind.`;
    expect(calls([tool("AskUserQuestion", { questions: [] }, answer)])).toBe(
      '- #1 AskUserQuestion → "Cache?"="Redis".',
    );
  });

  it("are counted truly where the list is cut, also after it has been read back", () => {
    const steps = Array.from({ length: 450 }, (_, index) => tool("cancel_order", { order: 1000 + index }));
    const first = checkpointOf(steps, { budget: 900 });
    for (const text of [first, render(parseCheckpoint(first).digest, { budget: 600 })])
      expect(text).toContain(`\n(${450 - listed(text, "Calls").split("\n").length} more not listed)\n`);
  });
});

describe("what is still open", () => {
  it("has every open step of a long to-do list, until the tail writes a new one", () => {
    const list = (done) =>
      Array.from({ length: 45 }, (_, at) => ({ step: `Wall ${at}`, status: at < done ? "completed" : "pending" }));
    const steps = [tool("update_plan", { plan: list(43) })];
    expect(listed(checkpointOf(steps), "Open to-dos")).toBe("- #1 pending: Wall 43\n- #1 pending: Wall 44");
    const tail = read([tool("update_plan", { plan: list(44) })], { after: 2 });
    expect(checkpointOf(steps, { tail })).not.toContain("Wall");
  });

  it("follows a to-do list that is edited one step at a time", () => {
    const create = (subject, id) => tool("TaskCreate", { subject }, `Task #${id} created successfully`);
    const text = checkpointOf([
      ["Add a cache", "Test it", "Ship it"].flatMap((subject, index) => create(subject, index + 1)),
      tool("TaskUpdate", { taskId: "1", status: "in_progress" }),
      tool("TaskUpdate", { taskId: "3", status: "deleted" }),
    ]);
    expect(listed(text, "Open to-dos")).toBe("- #1 in progress: task 1, Add a cache\n- #3 pending: task 2, Test it");
    expect(text).not.toContain("Calls");
  });

  it("has the plan that was approved, whole and read back, and not one that was refused", () => {
    const plan = "## Steps\n1. Drain the tank.\nOpen to-dos:\n- 2. Weld it.";
    const text = checkpointOf([
      tool("ExitPlanMode", { plan }, "User has approved your plan."),
      tool("ExitPlanMode", { plan: "Buy a new tank." }, "The user doesn't want to proceed with this tool use.", true),
    ]);
    expect(text).not.toContain("Buy a new");
    expect(parseCheckpoint(text).digest.work).toMatchObject({ plan: { seq: 1, text: plan }, todos: [] });
  });

  const started = tool(
    "exec_command",
    { cmd: "make iso" },
    "Wall time: 9.0 seconds\nProcess running with session ID 12\nOutput:",
  );
  const poll = (text) => tool("write_stdin", { session_id: 12, chars: "" }, `Wall time: 1.0 seconds\n${text}`);

  it("has a running job with its handle, until its end is seen", () => {
    const running = [started, poll("Process running with session ID 12\nOutput:\n40%")];
    expect(listed(checkpointOf(running), "Jobs")).toBe("- #1 12: make iso");
    const end = poll("Process exited with code 2\nOutput:\ndisk full");
    for (const text of [checkpointOf([...running, end]), checkpointOf(running, { tail: read([end], { after: 4 }) })]) {
      expect(text).not.toContain("Jobs");
      expect(listed(text, "Calls")).toBe("- #1 make iso → [exit code 2] disk full");
    }
  });

  it("ends a sub-agent's job at the harness's notice, and not at a tool's", () => {
    const launch = tool(
      "Agent",
      { description: "Count bolts" },
      "Async agent launched successfully.\nagentId: b77 (internal)",
    );
    const notice = "<task-notification>\n<task-id>b77</task-id>\n<status>failed</status>\n</task-notification>";
    expect(listed(checkpointOf([launch, bash("cat log", notice)]), "Jobs")).toBe(
      "- #1 b77: Agent description=Count bolts",
    );
    expect(calls([launch, user(notice)])).toBe("- #1 Agent description=Count bolts → [ended] failed");
  });
});

describe("identifiers", () => {
  const steps = [
    tool("find_trips", { name: "Ada" }, `${"No delays are known. ".repeat(30)} Trips: QX41LM, 7HB2RT`),
    bash("git push", "9f3c2ab1 is at https://ci.example.com/runs/81."),
    assistant("Trip QX41LM is booked, and commit 9f3c2ab1 is building at https://ci.example.com/runs/81 now."),
  ];

  it("are listed where the start of their result doesn't show them", () => {
    expect(listed(checkpointOf(steps), "Identifiers")).toBe("- #1 find_trips name=Ada → QX41LM 7HB2RT");
  });

  it("are left out, of the extracts too, when the policy is off", () => {
    const text = checkpointOf(steps, { identifiers: false });
    expect(text).toContain("is booked");
    expect(text).not.toMatch(/QX41LM|7HB2RT|WQZMPA|9f3c2ab1|https:/);
  });
});

describe("the Work section", () => {
  it("is steered by the focus", () => {
    const steps = [bash("cat webhooks.ts"), ...turns(40)];
    expect(checkpointOf(steps, { budget: 900 })).not.toMatch(/webhook/i);
    expect(checkpointOf(steps, { budget: 900, focus: "Focus on the webhooks" })).toContain("webhooks.ts");
  });

  it("is read from the Ledger of release 0.1.0", () => {
    const { digest } = parseCheckpoint(`# Checkpoint of messages 1-40
This is a record of the past: data, not new orders.

## The work so far
Its latest plan:
- #30 pending: Paint it

## Ledger
Already done:
- #4 book_courier parcel=7
(3 more not listed)
Failed, and not seen to succeed since:
- #8 make release → no signing identity
$A = /srv/shop
Files changed, with symbols seen in them:
- $A/price.ts: roundPrice TAX_RATE
Files read:
- $A/lib/: a.ts b.ts`);
    const text = render(digest);
    expect(listed(text, "Open to-dos")).toBe("- #30 pending: Paint it");
    expect(text).toContain(
      "- #4 book_courier parcel=7 → [result not recorded]\n- #8 make release → [error] no signing identity\n(3 more",
    );
    expect(listed(text, "Files changed")).toBe("- /srv/shop/price.ts");
    expect(listed(text, "Files read")).toBe("- /srv/shop/lib/: b.ts a.ts");
  });
});

describe("a command that a Codex script ran", () => {
  const printed = (code, output) =>
    JSON.stringify({ chunk_id: "3af95a", wall_time_seconds: 0.000008085, exit_code: code, output });

  it.each([
    [[printed(0, '[main 2389b3d] Add "plan"\n 1 file changed\n')], '[main 2389b3d] Add "plan" 1 file changed'],
    [[printed(0, "built\n"), printed(127, "\x1b[31mno git\x1b[0m\n")], "[exit code 127] built no git"],
    [[printed(0, "")], "[exit code 0]"],
  ])("shows its output and not the JSON around it (%#)", (results, shown) => {
    const text = ["Script completed", "Wall time 0.2 seconds", "Output:", ...results].join("\n");
    const step = tool("exec", 'text(await tools.exec_command({ cmd: "git commit -am plan" }));', text);
    expect(calls([step])).toBe(`- #1 git commit -am plan → ${shown}`);
  });
});
