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
import { EXIT, exitCodeFor, printFailure } from "./exit.js";

const program = new Command("subagent")
  .description("Run coding agents as subagents over the Agent Client Protocol.")
  .version(IDENTITY.version)
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride()
  .addHelpText(
    "after",
    `
Start here:
  subagent doctor                          see which agents are ready
  subagent install && subagent login agy   set up Antigravity with GEMINI_API_KEY
  subagent run agy "Review src/"           run one task

Exit codes: 0 success, 1 failed, 2 bad usage, 3 not installed or not signed in, 124 timed out, 130 interrupted.`,
  );
for (const command of [run, batch, models, install, login, doctor, mcp, bridge]) command.register(program);

// A reader that leaves early, as `head` does, is no reason to crash.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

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
