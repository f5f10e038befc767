// Runs Claude on another machine, in the folder that has the same path there as the current one has here.
// Usage: over-ssh.ts <user@host> <prompt>
import { claude, plainText, run } from "acp-subagents";

const [destination, prompt] = process.argv.slice(2);
if (!destination || !prompt) {
  console.error("Usage: over-ssh.ts <user@host> <prompt>");
  process.exit(2);
}

const cwd = process.cwd();
const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

// The library can end only the local ssh. So the remote shell ends its own process group: when the agent exits, or two
// seconds after the connection closes.
const script = `cd ${quote(cwd)} && { cat; sleep 2; kill 0; } | { claude-agent-acp; kill 0; }`;

// -T keeps a terminal from garbling the protocol, and BatchMode makes a password prompt a quick failure.
const ssh = ["ssh", "-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=15", "--", destination];

// The vendor's adapter, unlike `custom`, puts the agent in the mode in which it asks before it acts.
const agent = claude({ command: [...ssh, `exec sh -c ${quote(script)}`] });

const interrupt = new AbortController();
process.once("SIGINT", () => interrupt.abort());
const result = await run(agent, { prompt, cwd, allow: "edit", signal: interrupt.signal });

console.log(plainText(result.answer));
for (const file of result.changedFiles) console.log(plainText(`Changed on ${destination}: ${file}`));
for (const { title, reason } of result.denials) console.error(plainText(`Denied: ${title}: ${reason}`));
if (result.error) console.error(plainText(`${result.error.message}\n${result.stderr}`));
process.exitCode = result.status === "success" ? 0 : 1;
