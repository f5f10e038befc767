import type { Command } from "commander";
import { interruptSignal } from "../interrupt.js";
import { doctorAndShow } from "../setup/doctor-display.js";

export function register(program: Command): void {
  program
    .command("doctor")
    .description("say which agents are ready, and how to mend the others")
    .argument("[agent]", "only this agent; the exit code then says whether it can run")
    .option("--deep", "also open a session with each agent, and show its version and number of models")
    .option("--json", "print a JSON array")
    .action(async (agent: string | undefined, { deep, json }: { deep?: boolean; json?: boolean }) => {
      process.exitCode = await doctorAndShow(agent, { deep, signal: interruptSignal() }, json);
    });
}
