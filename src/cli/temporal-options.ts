import type { Command } from "commander";
import { SubagentError } from "../index.js";
import type { Server } from "../temporal/server.js";

export interface ServerFlags {
  temporal?: string | true;
  taskQueue?: string;
}

const PACKAGES = ["activity", "client", "envconfig", "worker", "workflow"].map((name) => `@temporalio/${name}`);

export function addServerOptions(command: Command): Command {
  return command
    .option("--temporal [address]", "a Temporal server, as host:port (default: that of Temporal's own settings)")
    .option("--task-queue <name>", "Temporal's queue for the tasks (default: subagents)");
}

export function serverOf({ temporal, taskQueue }: ServerFlags): Server {
  return { address: temporal === true ? undefined : temporal, taskQueue };
}

/** Loads a module that needs the optional peers. */
export function withTemporal<Module>(loading: Promise<Module>): Promise<Module> {
  return loading.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    const hint = `Add them where acp-subagents is installed: npm install ${PACKAGES.join(" ")}`;
    throw new SubagentError("invalid_request", "Temporal's packages are not installed.", hint);
  });
}
