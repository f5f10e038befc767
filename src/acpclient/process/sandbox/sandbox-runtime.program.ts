// Runs a command under the sandbox runtime: sandbox-runtime <setup> <command...>
// The package holds one set of rules for each process, so every agent gets a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { quoteForSh } from "../../text.js";
import { REFUSED, type RuntimeSetup } from "./runtime.js";

const [setup = "", ...command] = process.argv.slice(2);
const { module, config, isOpen }: RuntimeSetup = JSON.parse(setup);
const { SandboxManager }: typeof import("@anthropic-ai/sandbox-runtime") = await import(module);

await SandboxManager.initialize(config, async ({ host, port }) => {
  if (!isOpen) process.stderr.write(`\n${REFUSED}${host}:${port}\n`);
  return isOpen;
});

// The package sends private addresses past its proxy, where they cannot be reached. Only the sandbox's own may stay so.
const isListed = (name: string): boolean => config.network.allowedDomains.some((domain) => domain.startsWith(name));
const direct = ["localhost", "127.0.0.1"].filter((name) => !isListed(name)).join(",");
const variables = [`NO_PROXY=${direct}`, `no_proxy=${direct}`, `TMPDIR=${process.env.TMPDIR}`];
const line = ["/usr/bin/env", ...variables, ...command].map(quoteForSh).join(" ");
const child = spawn(await SandboxManager.wrapWithSandbox(line), { shell: true, stdio: "inherit" });
const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
SandboxManager.cleanupAfterCommand();
await SandboxManager.reset();
process.exit(code ?? 128 + constants.signals[signal]);
