import type { Adapter } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import { type CommandLine, resolveCommand } from "./shared/command-line.js";
import { plainAdapter } from "./without-adapter.js";

export interface CustomOptions {
  /** The program and its arguments. No shell reads it. */
  command: CommandLine;
  /** What results call the agent. Default `custom`. */
  name?: string;
}

/** Any program that speaks ACP over stdio. It sees a vendor's key only if the request passes it in `env`. */
export function custom(options: CustomOptions): Adapter {
  const command = options?.command;
  const words: unknown = typeof command === "string" ? [command] : command;
  if (!Array.isArray(words) || words.some((word) => typeof word !== "string") || !words[0]?.trim()) {
    throw commandNeeded();
  }
  const source = "the custom command";
  const adapter = plainAdapter(options.name || "custom", ({ env }) => ({
    command: resolveCommand(command, [], source, env),
    source,
  }));
  return { ...adapter, command };
}

export function commandNeeded(): SubagentError {
  return new SubagentError(
    "invalid_request",
    "The custom agent needs a command.",
    "Give it a `command`: the program and its arguments.",
  );
}
