import { basename } from "node:path";
import { API_KEY, type Contender, type Setup } from "./contender.ts";
import { openClawHost } from "./openclaw.ts";
import { importOpenClaw } from "./packages.ts";
import { type PiHost, piLoop, piModel } from "./pi-loop.ts";

if (!process.env.OPENCLAW_STATE_DIR) throw new Error("Set OPENCLAW_STATE_DIR to a scratch folder: sessions go there.");

const { delegateCompactionToRuntime } = await importOpenClaw("core");
const { SessionManager } = await importOpenClaw("agent-sessions");
const { resolveStorePath, upsertSessionEntry } = await importOpenClaw("session-store-runtime");

interface SafeguardSetup extends Setup {
  readonly apiKey?: string;
  readonly timeoutSeconds?: number;
}

function configOf(setup: SafeguardSetup): object {
  const { apiKey = API_KEY, timeoutSeconds } = setup;
  const { provider, baseUrl, api, ...model } = piModel(setup);
  return {
    update: { checkOnStart: false },
    plugins: { enabled: false },
    models: {
      catalogRefresh: { enabled: false },
      providers: { [provider]: { baseUrl, api, apiKey, timeoutSeconds, models: [model] } },
    },
    agents: {
      defaults: {
        model: { primary: `${provider}/${model.id}` },
        workspace: setup.folder,
        compaction: { mode: "safeguard", keepRecentTokens: setup.tail, timeoutSeconds },
      },
    },
  };
}

/** OpenClaw's safeguard mode, through its own runtime and store. The gateway, and so the memory flush, is not run. */
export async function safeguardHost(setup: SafeguardSetup): Promise<PiHost> {
  const sessionId = basename(setup.folder).toLowerCase();
  const storePath = resolveStorePath(undefined, { agentId: "main" });
  const sessionTarget = { agentId: "main", sessionId, sessionKey: `agent:main:${sessionId}`, storePath };
  await upsertSessionEntry({ ...sessionTarget, entry: { sessionId, updatedAt: Date.now() } });
  const runtime = { config: configOf(setup), provider: "bench", model: setup.model, workspaceDir: setup.folder };
  let session = SessionManager.open(sessionTarget, setup.folder);

  return {
    ...openClawHost(setup, () => session.getBranch()),
    append: (message) => session.appendMessage(message),
    async compact(trigger) {
      const { ok, compacted, reason } = await delegateCompactionToRuntime({
        ...sessionTarget,
        sessionTarget,
        tokenBudget: setup.window,
        force: true,
        runtimeContext: { ...runtime, trigger },
      });
      if (!ok) throw new Error(reason);
      session = SessionManager.open(sessionTarget, setup.folder);
      return compacted;
    },
  };
}

export async function startSafeguard(setup: Setup): Promise<Contender> {
  return piLoop(setup, await safeguardHost(setup));
}
