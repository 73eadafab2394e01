import type { Command } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { resolvePath } from "../../../config/paths.ts";
import { print, printData } from "../terminal.ts";

async function install(typed: string, options: { readonly config?: string }): Promise<void> {
  const [{ clientWithPlugin }, installation, { describeFinding, examine }] = await Promise.all([
    import("../../install/clients.ts"),
    import("../../install/installation.ts"),
    import("../../install/examine.ts"),
  ]);
  const client = clientWithPlugin(typed);
  const config = options.config ? resolvePath(options.config, process.cwd()) : undefined;
  if (config) await loadConfig(config);
  await installation.install(client.plugin, config);
  await print(describeFinding(client, await examine(client)));
  await print(`It loads when ${client.name} next starts. Type /throughline there for its status.`);
}

async function uninstall(typed: string): Promise<void> {
  const [{ clientWithPlugin }, installation] = await Promise.all([
    import("../../install/clients.ts"),
    import("../../install/installation.ts"),
  ]);
  const { name, plugin } = clientWithPlugin(typed);
  await print(
    (await installation.uninstall(plugin))
      ? `Removed from ${name}, whose sessions go on without it. Our copies stay until \`throughline forget\` or \`cleanup\`.`
      : `Nothing is installed in ${plugin.folder()}.`,
  );
}

async function doctor(options: { readonly json?: boolean }): Promise<void> {
  const [{ CLIENTS }, { describeFinding, examine }] = await Promise.all([
    import("../../install/clients.ts"),
    import("../../install/examine.ts"),
  ]);
  const examined = await Promise.all(CLIENTS.map(async (client) => [client, await examine(client)] as const));
  const findings = examined.map(([, finding]) => finding);
  await printData(options, findings, examined.map(([client, finding]) => describeFinding(client, finding)).join("\n"));
  if (findings.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
}

export function addInstall(program: Command): void {
  program
    .command("install <client>")
    .description("Add Throughline to claude-code or pi, as a plugin")
    .option("--config <file>", "a JSON5 config for the plugin to use")
    .action(install);
  program.command("uninstall <client>").description("Take it out again").action(uninstall);
  program
    .command("doctor")
    .description("Show what is installed and active in each coding agent, and what to fix")
    .option("--json", "print JSON")
    .action(doctor);
}
