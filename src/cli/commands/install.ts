import type { Command } from "commander";
import type { InstallOptions } from "../../index.js";
import { parseDuration } from "../arguments.js";
import { interruptSignal } from "../interrupt.js";
import { stdout } from "../output.js";

type Flags = InstallOptions & { stallTimeout?: number; json?: boolean };

export function register(program: Command): void {
  program
    .command("install")
    .description("install or upgrade an agent from the ACP registry")
    .argument("[agent]", "an agent's name, or any id in the registry", "agy")
    .option("--registry <url or file>", "a registry index or one agent.json (default: $AGY_ACP_AGENT_JSON, else ACP's)")
    .option("--dir <folder>", "where to install (default: ~/.pi-go/acp/<agent>)")
    .option("--sha256 <digest>", "the archive's expected SHA-256")
    .option("--require-checksum", "refuse a download that has no SHA-256 to be checked against")
    .option("--force", "install again even if it is up to date")
    .option("--platform <name>", "fetch another machine's build into --dir, such as linux-aarch64")
    .option("--stall-timeout <duration>", "try again after this much silence (default: 30s)", parseDuration)
    .option("--json", "print the outcome as JSON")
    .action(async (agent: string, { stallTimeout, json, ...options }: Flags) => {
      const { installAndShow, showNextStep } = await import("../setup/install-display.js");
      const signal = interruptSignal();
      const installed = await installAndShow(agent, { ...options, stallTimeoutMs: stallTimeout, signal });
      if (json) stdout.write(`${JSON.stringify(installed)}\n`);
      else await showNextStep(installed);
    });
}

/** Makes a missing agent ready to run, as far as that needs no questions. Prints to stderr only. */
export async function installWithProgress(agent: string, signal: AbortSignal): Promise<void> {
  await (await import("../setup/install-display.js")).installForRun(agent, signal);
}
