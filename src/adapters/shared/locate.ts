import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Launch } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import type { Env } from "../../acpclient/request.js";
import { type CommandLine, findProgram, resolveCommand } from "./command-line.js";
import { installedLaunch, installFolder } from "./installed.js";

/** Names an agent's program outright. Either option beats the agent's `PI_ACP_<NAME>_CMD` variable. */
export interface ProgramOptions {
  /** The program's path or name. It gets the agent's usual arguments. */
  binary?: string;
  /** A whole command. Its arguments, if it has any, replace the usual ones. */
  command?: CommandLine;
}

/** What an agent's program is called and how it is started. */
export interface Program {
  /** The agent's name, which gives its override variable and its install folder. */
  agent: string;
  registryId?: string;
  /** File names, best first. */
  names: readonly string[];
  args: readonly string[];
  /** Whether a program that was found on PATH is this agent's. */
  isIt?(file: string): boolean;
  /** A further way out when nothing is found. */
  alternative?(env: Env): string | undefined;
}

/** Looks at the options, the override variable, the install folder and PATH, in that order. */
export function locateProgram(program: Program, options: ProgramOptions, env: Env): Launch {
  const { agent, names, args } = program;
  const variable = `PI_ACP_${agent.toUpperCase().replaceAll("-", "_")}_CMD`;
  const named = namedProgram(options, [variable], args, env);
  if (named) return named;

  const folder = installFolder(agent, env, program.registryId);
  const installed = intactInstall(agent, folder);
  if (installed) return installed;

  // Other installers unpack into the same folder and leave no record.
  for (const source of [folder, "PATH"]) {
    for (const name of names) {
      const found = findProgram(source === folder ? join(folder, name) : name, env);
      const isAnother = found && source !== folder && program.isIt?.(found) === false;
      if (found && !isAnother) return { command: [found, ...args], source };
    }
  }

  const hint = `Run \`subagent install ${agent}\`, or set ${variable} to the program.`;
  const alternative = program.alternative?.(env);
  throw new SubagentError(
    "not_installed",
    `${agent} is not installed: there is no ${names[0] ?? "program"} in ${folder} or on PATH.`,
    alternative ? `${hint} ${alternative}` : hint,
  );
}

/** The program that the options name, or else the first of these variables that is set. */
export function namedProgram(
  { binary, command }: ProgramOptions,
  variables: string[],
  args: readonly string[],
  env: Env,
): Launch | undefined {
  const lines = new Map<string, CommandLine | undefined>([
    ["the `binary` option", binary === undefined ? undefined : [binary]],
    ["the `command` option", command],
    ...variables.map((name) => [name, env[name]?.trim() || undefined] as const),
  ]);
  for (const [source, line] of lines) {
    if (line !== undefined) return { command: resolveCommand(line, args, source, env), source };
  }
  return undefined;
}

function intactInstall(agent: string, folder: string): Launch | undefined {
  const launch = installedLaunch(folder);
  const file = launch?.command.find((word) => word !== process.execPath);
  if (file === undefined || existsSync(file)) return launch;
  throw new SubagentError(
    "not_installed",
    `The install of ${agent} has lost its program, ${file}.`,
    `Run \`subagent install ${agent} --force\`.`,
  );
}

export function withEnv(launch: Launch, env: Env): Launch {
  return { ...launch, env: { ...launch.env, ...env } };
}
