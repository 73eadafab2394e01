// Runs a command inside a network namespace that has only loopback, where one port leads to the test's provider.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { constants } from "node:os";
import { pipeline } from "node:stream";

const [socket, port, command, ...args] = process.argv.slice(2);

execFileSync("ip", ["link", "set", "lo", "up"]);
const relay = createServer({ noDelay: true }, (near) => pipeline(near, connect(socket), near, () => {}));
await once(relay.listen(Number(port), "127.0.0.1"), "listening");

const child = spawn(command, args, { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
const [code, signal] = await once(child, "exit");
process.exit(code ?? 128 + constants.signals[signal]);
