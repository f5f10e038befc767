import type { Command } from "commander";
import { SubagentError } from "../../index.js";
import { type AgentFlags, addStartOptions, agentOf, processOptionsOf } from "../agent-options.js";
import { interruptSignal } from "../interrupt.js";
import { doctorAndShow } from "../setup/doctor-display.js";
import { checkLiveAndShow } from "../setup/live-display.js";

interface Flags extends AgentFlags {
  deep?: boolean;
  live?: boolean;
  json?: boolean;
  model?: string;
  sandbox?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command("doctor")
    .description("say which agents are ready, and how to mend the others")
    .argument("[agent]", "only this agent; the exit code then says whether it can run")
    .option("--deep", "also open a session with each agent, and show its version and number of models")
    .option("--live", "play a few short turns on the agent's real model, and judge each; this spends quota")
    .option("--json", "print JSON")
    .optionsGroup("With --live:")
    .option("--model <model>", "the model to spend, such as flash")
    .option("--no-sandbox", "run without a sandbox, as a sign-in in the keyring needs");
  addStartOptions(command).action(async (name: string | undefined, { deep, live, json, ...flags }: Flags) => {
    const signal = interruptSignal();
    const { cwd: _, ...options } = processOptionsOf(flags);
    if (live && name !== undefined) {
      const sandbox = flags.sandbox && undefined;
      process.exitCode = await checkLiveAndShow(
        agentOf(name, flags),
        { ...options, model: flags.model, sandbox, signal },
        json,
      );
    } else if (live || Object.keys(flags).length > 1 || !flags.sandbox) {
      const message = live ? "--live needs an agent." : "Only --deep and --json go without --live.";
      throw new SubagentError("invalid_request", message, "Use: subagent doctor <agent> --live.");
    } else process.exitCode = await doctorAndShow(name, { deep, signal }, json);
  });
}
