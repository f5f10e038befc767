import { execa } from "execa";
import { ROOT } from "./sandbox.js";

/** Runs `code` as an orchestrator of its own, with the library's exports in scope and `agent` set to the given one. */
export function host(agent, code, options = {}) {
  const source = `import { createPool, custom, openSession, run, start } from "acp-subagents";
    const agent = custom({ command: ${JSON.stringify(agent.command)} });
    ${code}`;
  const defaults = { cwd: ROOT, reject: false, stdin: "ignore", timeout: 120_000 };
  return execa(process.execPath, ["--input-type=module", "-e", source], { ...defaults, ...options });
}
