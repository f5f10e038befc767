import { resolve } from "node:path";
import splitWords from "string-argv";
import which from "which";
import { SubagentError } from "../../acpclient/errors.js";
import { expandHome } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";
import { oneLine } from "../../acpclient/text.js";

/** A program and its arguments. In a string, quotes group words and a backslash is an ordinary character. */
export type CommandLine = string | readonly string[];

/** The absolute path of an executable, given its name on PATH or its path from the host's own folder. */
export function findProgram(program: string, env: Env): string | undefined {
  const found = which.sync(expandHome(program, env), { path: env.PATH ?? env.Path, nothrow: true });
  return found ? resolve(found) : undefined;
}

/**
 * Turns what a user wrote into a command whose program exists. A lone program gets `defaultArgs`.
 * `source` names the option or variable that it came from.
 */
export function resolveCommand(line: CommandLine, defaultArgs: readonly string[], source: string, env: Env): string[] {
  // A lone path may hold spaces and quote marks, so it is tried whole before it is split.
  const whole = typeof line === "string" && findProgram(line.trim(), env);
  if (whole) return [whole, ...defaultArgs];

  const [name = "", ...args] = typeof line === "string" ? splitWords(line) : line;
  const program = findProgram(name, env);
  if (program) return [program, ...(args.length > 0 ? args : defaultArgs)];

  const wasSplit = typeof line === "string" && args.length > 0;
  const problem = /[/\\]/.test(name) ? "is not an executable file" : "is not on PATH";
  throw new SubagentError(
    "not_installed",
    `${source} is ${oneLine(wasSplit ? line : name, 400)}, ${wasSplit ? `but ${oneLine(name, 400)}` : "which"} ${problem}.`,
    `Correct ${source}.${wasSplit ? " When arguments follow a path with spaces, put the path in quotes." : ""}`,
  );
}
