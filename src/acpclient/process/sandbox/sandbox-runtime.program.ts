// Runs a command under the sandbox runtime: sandbox-runtime <setup> <command...>
// The package holds one set of rules for each process, so every agent gets a process of its own.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { constants } from "node:os";
import { pipeline } from "node:stream";
import { quoteForSh } from "../../text.js";
import { REFUSED, type RuntimeSetup } from "./runtime.js";

const [setup = "", ...command] = process.argv.slice(2);
const { module, config, isOpen }: RuntimeSetup = JSON.parse(setup);
const { SandboxManager }: typeof import("@anthropic-ai/sandbox-runtime") = await import(module);

await SandboxManager.initialize(config, async ({ host, port }) => {
  if (!isOpen) process.stderr.write(`\n${REFUSED}${host}:${port}\n`);
  return isOpen;
});

// On Linux the sandbox has a loopback of its own. A listed port of this machine's is forwarded into it, as many programs
// use no proxy for such an address.
const { allowedDomains } = config.network;
const portOf = (domain: string): number => Number(/^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(domain)?.[1]);
const isForwarded = (domain: string): boolean => process.platform === "linux" && portOf(domain) >= 1024;
const forwards = [...new Set(allowedDomains.filter(isForwarded).map(portOf))].map((port) => {
  const socket = `${process.env.TMPDIR}/.port-${port}-${randomUUID().slice(0, 8)}`;
  createServer({ allowHalfOpen: true }, (inner) =>
    pipeline(inner, connect({ port, host: "127.0.0.1", allowHalfOpen: true }), inner, () => {}),
  ).listen(socket);
  const ends = [`TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr`, `UNIX-CONNECT:${socket}`];
  return `socat -t 3600 ${ends.map(quoteForSh).join(" ")} >/dev/null 2>&1 & `;
});

// The package sends private addresses past its proxy, where they cannot be reached. Only the sandbox's own may stay so.
const isListed = (name: string): boolean =>
  allowedDomains.some((domain) => domain.startsWith(name) && !isForwarded(domain));
const direct = ["localhost", "127.0.0.1"].filter((name) => !isListed(name)).join(",");
const variables = [`NO_PROXY=${direct}`, `no_proxy=${direct}`, `TMPDIR=${process.env.TMPDIR}`];
const line = forwards.join("") + ["/usr/bin/env", ...variables, ...command].map(quoteForSh).join(" ");
const child = spawn(await SandboxManager.wrapWithSandbox(line), { shell: true, stdio: "inherit" });
const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
SandboxManager.cleanupAfterCommand();
await SandboxManager.reset();
process.exit(code ?? 128 + constants.signals[signal]);
