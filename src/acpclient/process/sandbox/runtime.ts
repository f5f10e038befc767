import { createRequire } from "node:module";
import { isIP } from "node:net";
import { pathToFileURL } from "node:url";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import which from "which";
import { SubagentError } from "../../errors.js";
import { programCommand } from "../../programs.js";
import type { Plan } from "./plan.js";

/** What the program `sandbox-runtime` is started with. */
export interface RuntimeSetup {
  /** The package's entry. */
  module: string;
  config: SandboxRuntimeConfig;
  /** Any host may be reached. */
  isOpen: boolean;
}

/** Starts the line that the program writes to stderr for each host that it refuses. */
export const REFUSED = "The sandbox refused a connection to ";

const PACKAGE = "@anthropic-ai/sandbox-runtime";

/** The address of the package's entry. Throws `sandbox_unavailable`. */
export function findRuntime(purpose: string): string {
  const lacking = (what: string, hint: string): SubagentError =>
    new SubagentError("sandbox_unavailable", `${purpose} needs ${what}.`, hint);
  let entry: string;
  try {
    entry = createRequire(import.meta.url).resolve(PACKAGE);
  } catch {
    throw lacking(`the package ${PACKAGE}`, `Run \`npm install ${PACKAGE}\` where acp-subagents is installed.`);
  }
  if (process.platform === "linux" && ["socat", "rg"].some((name) => !which.sync(name, { nothrow: true }))) {
    throw lacking("socat and rg on PATH", "Install the packages `socat` and `ripgrep`.");
  }
  return pathToFileURL(entry).href;
}

/** An address gives its host and port. `localhost` is resolved, and only a listed address may lead to this machine. */
function domainsOf(host: string): string[] {
  const { hostname, port } = host.includes("://") && URL.canParse(host) ? new URL(host) : { hostname: host, port: "" };
  const domain = port ? `${hostname}:${port}` : hostname;
  return /^localhost(:|$)/.test(domain) ? [domain, domain.replace("localhost", "127.0.0.1")] : [domain];
}

export function isHost(text: string): boolean {
  const name = text.replace(/:\d{1,5}$/, "");
  return name === "localhost" || isIP(name.replace(/^\[(.*)\]$/, "$1")) > 0 || /^(\*\.)?([\w-]+\.)+[\w-]+$/.test(name);
}

/** The command that limits the network and, given a `plan`, builds the walls too. Each agent gets its own proxy. */
export function runtimeCommand(module: string, hosts: string[] | undefined, scratch: string, plan?: Plan): string[] {
  const paths = (...kinds: Parameters<Plan["walls"]["pathsWith"]>): { path: string; literal: true }[] =>
    (plan?.walls.pathsWith(...kinds) ?? []).map((path) => ({ path, literal: true }));
  const config: SandboxRuntimeConfig = {
    network: {
      allowedDomains: hosts?.flatMap(domainsOf) ?? [],
      deniedDomains: [],
      // Inside bubblewrap the sockets of other programs are out of sight already.
      ...(plan ? { allowUnixSockets: [scratch], allowLocalBinding: !hosts } : { allowAllUnixSockets: true }),
    },
    filesystem: {
      disabled: !plan,
      allowWrite: [...paths("write", "cache"), { path: scratch, literal: true }],
      denyWrite: paths("guarded"),
      denyRead: paths("hidden"),
      allowRead: paths("shown", "write"),
    },
    // An agent may bring a sandbox of its own.
    allowNestedUserNamespaces: !plan,
    // Root's bubblewrap covers parts of its /proc, and the kernel then lets nobody inside mount another.
    enableWeakerNestedSandbox: !plan && process.getuid?.() === 0,
  };
  const setup: RuntimeSetup = { module, config, isOpen: !hosts };
  return [...programCommand("sandbox-runtime"), JSON.stringify(setup)];
}
