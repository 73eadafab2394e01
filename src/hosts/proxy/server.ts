import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { messageOf, ThroughlineError } from "../../error.ts";
import { createEngine, type Engine, type EngineOptions, type Logger } from "../../index.ts";
import { isLoopback } from "../../models/network-proxy.ts";
import type { Access } from "./access.ts";
import { createHandler, type Settings } from "./handler.ts";
import { Metrics } from "./metrics.ts";
import type { Protocol } from "./protocol.ts";
import { stepAsideLog } from "./step-aside.ts";
import { parseUpstream } from "./upstream.ts";

export interface ProxyOptions extends Access, Pick<EngineOptions, "config" | "store" | "onEvent"> {
  /** The provider's base URL, or a function that finds each request's. */
  readonly upstream: string | Settings["destinationOf"];
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  /** The window of every model, in place of what the config, the upstream or the catalog says. */
  readonly window?: number;
  readonly maxBodyBytes: number;
  /** The one user of this proxy, who owns every session whatever credential or name a request brings. */
  readonly owner?: string;
  /** With false, chat commands such as `/status` go to the model like any other message. */
  readonly commands?: boolean;
  /** The APIs that it compacts, in place of the built-in ones. */
  readonly protocols?: readonly Protocol[];
  readonly logger: Logger;
}

export interface RunningProxy {
  readonly url: string;
  readonly engine: Engine;
  /** Stops listening and gives requests `milliseconds` to end, then cuts them off and closes the store. */
  close(milliseconds: number): Promise<void>;
}

/** Longer than clients and load balancers keep an idle connection, so that it is never the proxy that closes one. */
const KEEP_ALIVE_MILLISECONDS = 620_000;
/** A summary that is nearly done is worth a short wait. One that isn't is written again after the restart. */
const SUMMARY_GRACE_MILLISECONDS = 2_000;

async function listen(server: Server, { host, port }: ProxyOptions): Promise<string> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const remedy = "Choose another --port or --host.";
    throw new ThroughlineError("invalid_input", `Can't listen: ${messageOf(cause)}. ${remedy}`, { cause });
  }
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

async function drain(server: Server, milliseconds: number): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), 25);
  const deadline = setTimeout(() => server.closeAllConnections(), milliseconds);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(sweep);
  clearTimeout(deadline);
}

function destinationsFor({ upstream, window }: ProxyOptions): Settings["destinationOf"] {
  if (typeof upstream !== "string") return upstream;
  const destination = { upstream: parseUpstream(upstream), window };
  return () => destination;
}

export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  const { config, store, logger, host, token } = options;
  const destinationOf = destinationsFor(options);
  if (!isLoopback(host) && token === undefined) {
    throw new ThroughlineError(
      "invalid_input",
      `Other machines can reach "${host}", so it needs an access token. Set THROUGHLINE_TOKEN or pass --token.`,
    );
  }
  if (options.owner?.trim() === "") throw new ThroughlineError("invalid_input", "--owner needs a name.");
  const metrics = new Metrics();
  const engine = await createEngine({
    config,
    store,
    logger,
    onEvent: (event) => {
      metrics.observe(event);
      options.onEvent?.(event);
    },
  });
  const handler = createHandler({ ...options, engine, destinationOf, metrics, stepAside: stepAsideLog(logger) });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MILLISECONDS }, handler);
  const url = await listen(server, options).catch(async (error: unknown) => {
    await engine.close();
    throw error;
  });
  return {
    url,
    engine,
    async close(milliseconds) {
      await drain(server, milliseconds);
      await engine.idle(Math.min(milliseconds, SUMMARY_GRACE_MILLISECONDS));
      await engine.close();
    },
  };
}
