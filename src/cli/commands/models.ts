import type { Command } from "commander";
import { listModels, oneLine } from "../../index.js";
import { type AgentFlags, addAgentOptions, agentOf, processOptionsOf } from "../agent-options.js";
import { interruptSignal } from "../interrupt.js";
import { stdout } from "../output.js";

export function register(program: Command): void {
  addAgentOptions(program.command("models").description("list the models that an agent offers"))
    .option("--json", "print a JSON array of { id, label, current }")
    .addHelpText(
      "after",
      '\n`run --model` takes any id or label here, or an alias: flash, pro, "flash high", "3.1 pro", sonnet, opus.',
    )
    .action(async (name: string, flags: AgentFlags & { json?: boolean }) => {
      const models = await listModels(agentOf(name, flags), { ...processOptionsOf(flags), signal: interruptSignal() });
      if (flags.json) {
        stdout.write(`${JSON.stringify(models)}\n`);
        return;
      }
      if (models.length === 0) process.stderr.write(`${name} lists no models; --model goes to it unchecked.\n`);
      const width = Math.max(...models.map(({ id }) => id.length));
      for (const { id, label, current } of models) {
        const line = `${oneLine(id).padEnd(width)}  ${label === id ? "" : `${oneLine(label)} `}${current ? "(default)" : ""}`;
        stdout.write(`${line.trimEnd()}\n`);
      }
    });
}
