#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { toFailure } from "../acpclient/errors.js";
import { IDENTITY } from "../acpclient/identity.js";
import * as batch from "./commands/batch.js";
import * as bridge from "./commands/bridge.js";
import * as doctor from "./commands/doctor.js";
import * as install from "./commands/install.js";
import * as login from "./commands/login.js";
import * as mcp from "./commands/mcp.js";
import * as models from "./commands/models.js";
import * as run from "./commands/run.js";
import * as worker from "./commands/worker.js";
import * as worktree from "./commands/worktree.js";
import { EXIT, exitCodeFor, printFailure } from "./exit.js";
import { stdout } from "./output.js";

const program = new Command("subagent")
  .description("Run coding agents as subagents over the Agent Client Protocol.")
  .version(IDENTITY.version)
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride()
  .configureOutput({ writeOut: (text) => stdout.write(text) })
  .addHelpText(
    "after",
    `
Start here:
  subagent doctor                          see which agents are ready
  subagent install && subagent login agy   set up Antigravity with GEMINI_API_KEY
  subagent run agy "Review src/"           run one task

Exit codes: 0 success, 1 failed, 2 bad usage, 3 not installed, not signed in or no sandbox, 124 timed out, 130 interrupted.`,
  );
for (const command of [run, batch, worktree, models, install, login, doctor, mcp, worker, bridge])
  command.register(program);

process.stderr.on("error", () => {});
stdout
  .on("error", () => {})
  .once("error", ({ code, message }: NodeJS.ErrnoException) => {
    // A reader that leaves early, as `head` does, has all that it wants.
    if (code === "EPIPE") return;
    process.on("exit", () => {
      process.stderr.write(`subagent: Cannot write the output: ${message}.\nFree some space, or send it elsewhere.\n`);
      process.exitCode = EXIT.failed;
    });
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
  } else {
    const failure = toFailure(error);
    printFailure(failure);
    process.exitCode = exitCodeFor(failure);
  }
}
