// A recall tool as a shell command. Its one argument is the tool's input, as JSON.
const response = await fetch(process.env.TOOL_URL ?? "", { method: "POST", body: process.argv.slice(2).join(" ") });
console.log(await response.text());
if (response.status === 400) console.log(`Give one quoted argument, as in: '{"handle": "rh_…", "query": "words"}'`);
if (!response.ok) process.exitCode = 1;
