import { basename } from "node:path";
import { SubagentError } from "../../errors.js";
import type { SessionOptions } from "../../request.js";
import type { SandboxKind } from "../../result.js";
import { type Bubblewrap, findBubblewrap } from "./bubblewrap.js";
import { reachOf } from "./reach.js";
import { findRuntime } from "./runtime.js";

/** What will build a sandbox. On Linux the runtime only limits the network, inside bubblewrap. */
export interface Means {
  kind: Exclude<SandboxKind, "none">;
  bubblewrap?: Bubblewrap;
  runtime?: string;
}

/** Walls around these would hold nothing, and would hide the keys and sockets that they need. */
const RUNS_ELSEWHERE =
  /^(ssh|autossh|sshpass|tsh|docker|podman|nerdctl|kubectl|oc|devcontainer|limactl|lxc|incus|gcloud)$/;

export function runsElsewhere([program = ""]: string[]): boolean {
  return RUNS_ELSEWHERE.test(basename(program));
}

/** What builds the sandbox for these options, if anything. Throws `sandbox_unavailable` where they insist on one. */
export function chooseMeans(options: SessionOptions, [program = ""]: string[]): Means | undefined {
  const { demand, network } = reachOf(options);
  if (demand === "none" || (demand === "wanted" && process.platform !== "linux")) return undefined;
  const unavailable = (message: string, hint: string): SubagentError =>
    new SubagentError("sandbox_unavailable", message, hint);
  const otherLevel = 'Or do without: `allow` can name commands, or be "all".';
  if (options.sandbox === false) {
    throw unavailable('The level "workspace" needs a sandbox, but it is switched off.', `Leave it on. ${otherLevel}`);
  }
  const found = runsElsewhere([program])
    ? unavailable(`No sandbox reaches an agent behind ${basename(program)}.`, "Run the agent on this machine.")
    : systemMeans();
  if (found instanceof SubagentError) {
    if (demand === "wanted") return undefined;
    throw options.sandbox ? found : unavailable(found.message, `${found.hint} ${otherLevel}`);
  }
  return network ? { ...found, kind: "sandbox-runtime", runtime: findRuntime("A limit on the network") } : found;
}

/** What this system has, or why it has nothing. */
function systemMeans(): Means | SubagentError {
  if (process.platform === "linux") {
    const bubblewrap = findBubblewrap();
    return bubblewrap instanceof SubagentError ? bubblewrap : { kind: "bubblewrap", bubblewrap };
  }
  if (process.platform !== "darwin") {
    const hint = "Run on Linux, as in WSL 2 or a container.";
    return new SubagentError("sandbox_unavailable", `There is no sandbox on ${process.platform}.`, hint);
  }
  try {
    return { kind: "sandbox-runtime", runtime: findRuntime("A sandbox on macOS") };
  } catch (error) {
    return error as SubagentError;
  }
}
