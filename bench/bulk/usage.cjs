// Preloaded into a command, it writes what the process used to descriptor 3.
process.on("exit", () => require("node:fs").writeSync(3, JSON.stringify(process.resourceUsage())));
