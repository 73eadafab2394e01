import type { Config } from "../../config/schema.ts";
import type { Spend } from "../../conversation/entry.ts";
import { codecFor } from "../../formats/codecs.ts";
import type { Session } from "../../index.ts";
import { catalogWindow, costOfSpend, pricesOf } from "../../models/catalog.ts";
import { nameOf, recogniseModel } from "../../models/names.ts";
import { configuredWindow } from "../../models/window.ts";
import type { Entry } from "../../session/export.ts";
import { fitTexts } from "./fit-texts.ts";
import { causeOf, readSession, type SessionLog } from "./read-session.ts";
import {
  type Change,
  isCounted,
  type Report,
  type ReportCompaction,
  type ReportView,
  type ReportWindow,
  type Size,
} from "./report.ts";
import { shownPin, shownText } from "./shown.ts";
import { sizesOf } from "./sizes.ts";
import { unreadableCompactions, viewAfter } from "./unreadable.ts";
import { viewsOf } from "./views.ts";

export interface ReportOptions {
  readonly config: Config;
  readonly title: string;
  readonly window?: number;
  /** For a file: when its import began. The store gave a later time to whatever had none. */
  readonly importedAt?: number;
}

async function priced(spend: Spend, config: Config): Promise<ReportCompaction["spend"]> {
  const prices = await pricesOf(spend.model, config);
  return prices ? { ...spend, dollars: costOfSpend(prices, spend) } : spend;
}

async function compactionOf(
  { id, atSeq, data }: Entry<"checkpoint">,
  { inForce, steps, sizes }: Pick<SessionLog, "inForce" | "steps"> & Pick<Report, "sizes">,
  config: Config,
): Promise<Omit<ReportCompaction, keyof ReportView>> {
  const { trigger, createdAt, degraded, focus, tokensBefore, tokensAfter, waitedMilliseconds, spend } = data.checkpoint;
  const next = sizes[sizes.findLastIndex(({ seq, source }) => seq === atSeq && source === "compaction") + 1];
  return {
    number: data.number,
    step: steps.get(id),
    time: createdAt,
    trigger,
    undone: !inForce.includes(id),
    degraded,
    focus: focus && shownText(focus),
    tokensBefore,
    tokensAfter,
    waitedMilliseconds,
    spend: spend && (await priced(spend, config)),
    nextPrompt: next && isCounted(next) ? next.tokens : undefined,
  };
}

/** Unlike a turn, this asks no server. */
async function windowFor(
  { model, originals }: SessionLog,
  sizes: readonly Size[],
  { window, config }: ReportOptions,
): Promise<ReportWindow | undefined> {
  if (window) return { tokens: window, source: "option" };
  const recorded = sizes.findLast((size) => size.window)?.window;
  if (recorded) return { tokens: recorded, source: "calls" };
  const logged = originals.findLast(({ usage }) => usage?.input)?.window;
  if (logged && config.window === undefined) return { tokens: logged, source: "log" };
  const ref = model ? recogniseModel(model, config) : undefined;
  const configured = config.window ?? (ref && configuredWindow(ref, config));
  if (configured) return { tokens: configured, source: "config" };
  const listed = model && (await catalogWindow(ref ? nameOf(ref) : model));
  // A larger prompt was answered, so the catalog is wrong about the model as it was served.
  const holds = listed && sizes.every((size) => !isCounted(size) || size.tokens <= listed);
  return holds ? { tokens: listed, source: "catalog" } : undefined;
}

function changesOf({ entries, steps }: SessionLog): Change[] {
  return entries.flatMap((entry) => {
    const cause = causeOf(entry);
    return cause ? { seq: entry.atSeq, cause, step: steps.get(entry.id) } : [];
  });
}

/** Any window will do for a size, and naming one keeps `status` from asking a server. */
const ANY_WINDOW = 1_000_000;

/** The size that `status` gives, unless an agent has added to the session since it was read. */
async function sizeNow(session: Session, log: SessionLog): Promise<number | undefined> {
  const { tokens, messages } = await session.status({ window: ANY_WINDOW });
  return messages === log.messages.length ? tokens : undefined;
}

export async function buildReport(session: Session, options: ReportOptions): Promise<Report> {
  const { config, title, importedAt = Number.POSITIVE_INFINITY } = options;
  const log = await readSession(session);
  const sizes = sizesOf(log, await sizeNow(session, log));
  const made = log.entries.filter((entry) => entry.kind === "checkpoint");
  const views = viewsOf(codecFor(session.format), log);
  const readable = await Promise.all(
    made.map(async (entry) => ({
      ...(await compactionOf(entry, { ...log, sizes }, config)),
      ...(views.compacted.get(entry.id) as ReportView),
    })),
  );
  const compactions = [...unreadableCompactions(log, sizes), ...readable].sort((a, b) => a.atSeq - b.atSeq);
  const isFile = options.importedAt !== undefined;
  const { pins = [], lifted = [] } = log.entries.findLast((entry) => entry.kind === "pins")?.data ?? {};
  const withOwnTime = <T extends { readonly time?: number }>(item: T): T =>
    item.time && item.time < importedAt ? item : { ...item, time: undefined };
  return {
    title,
    format: session.format,
    model: log.model,
    window: await windowFor(log, sizes, options),
    sizes,
    compactions: compactions.map(withOwnTime),
    changes: changesOf(log),
    now: (isFile && viewAfter(log, compactions.at(-1))) || views.now,
    pins: pins.map(shownPin),
    lifted: lifted.map(shownPin),
    messages: fitTexts(views.messages).map(withOwnTime),
  };
}
