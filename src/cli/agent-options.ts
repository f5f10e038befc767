import type { Command } from "commander";
import { type AgentRef, agentNames, custom, type Env, type ProcessOptions, SubagentError } from "../index.js";
import { collect, parseDuration } from "./arguments.js";

export interface AgentFlags {
  command?: string;
  cwd?: string;
  env?: string[];
  authMethod?: string;
  startTimeout?: number;
  record?: string;
}

/** Declares the `<agent>` argument and the flags that say how its process starts. */
export function addAgentOptions(command: Command): Command {
  return addStartOptions(
    command
      .argument("<agent>", `${agentNames.join(", ")}, custom, or the id of an installed agent`)
      .option("--cwd <folder>", "the folder that the agent works in (default: this one)"),
  );
}

export function addStartOptions(command: Command): Command {
  return command
    .option("--command <line>", 'for custom: the program and its arguments, as in "my-agent --acp"')
    .option("--env <name[=value]>", "set a variable, or pass on a key that would be withheld (repeatable)", collect)
    .option("--auth-method <id>", "choose one of the agent's own sign-in methods before the session opens")
    .option("--start-timeout <duration>", "limit for opening the session (default: 90s)", parseDuration)
    .option("--record <file>", "append the wire traffic, redacted, to this file");
}

export function agentOf(name: string, { command }: AgentFlags): AgentRef {
  if (name === "custom" && command !== undefined) return custom({ command });
  if (name !== "custom" && command === undefined) return name;
  const message = name === "custom" ? "The agent `custom` needs a command." : `--command does not go with "${name}".`;
  throw new SubagentError("invalid_request", message, 'Use: custom --command "program args".');
}

export function processOptionsOf({ cwd, env, authMethod, startTimeout, record }: AgentFlags): ProcessOptions {
  return {
    cwd,
    env: env && Object.assign({}, ...env.map(variableOf)),
    authMethod,
    startTimeoutMs: startTimeout,
    record,
  };
}

function variableOf(setting: string): Env {
  const equals = setting.indexOf("=");
  if (equals > 0) return { [setting.slice(0, equals)]: setting.slice(equals + 1) };
  if (process.env[setting] !== undefined) return { [setting]: process.env[setting] };
  throw new SubagentError(
    "invalid_request",
    "An --env names a variable that is not set.",
    "Export it, or give NAME=value.",
  );
}
