import type { Command } from "commander";
import { collect } from "../arguments.js";
import { addCeilingOptions, boundsOf, type CeilingFlags } from "../ceiling-options.js";
import { interruptSignal } from "../interrupt.js";
import { addServerOptions, type ServerFlags, serverOf, withTemporal } from "../temporal-options.js";

interface Flags extends CeilingFlags, ServerFlags {
  repository?: string[];
}

const EXAMPLES = `
The folders, repositories, agents, permissions and limits given here are a ceiling: a task may ask for less, never
for more. TLS, the namespace and the API key come from Temporal's own variables and temporal.toml.

Examples:
  subagent worker --temporal localhost:7233 --allow edit
  subagent worker --temporal temporal.internal:7233 --repository "git@github.com:acme/*" --allow workspace`;

export function register(program: Command): void {
  const command = addServerOptions(program.command("worker").description("take tasks from a Temporal server")).option(
    "--repository <url>",
    "tasks may name this git repository, or with /* at its end any below it (repeatable)",
    collect,
  );
  addCeilingOptions(command).addHelpText("after", EXAMPLES).action(work);
}

async function work(flags: Flags): Promise<void> {
  const { repository: repositories = [], folder = repositories.length > 0 ? [] : undefined } = flags;
  const [{ serve }, bounds] = await Promise.all([
    withTemporal(import("../../temporal/worker.js")),
    boundsOf({ ...flags, folder }),
  ]);
  await serve(serverOf(flags), { ...bounds, repositories }, interruptSignal());
}
