import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copilot, keysOf, locateProgram, modelFailure, openSession, run, withEnv } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";

test("an adapter made of the exported helpers declares its program, keys, settings and errors", async () => {
  const script = scriptedAgent([{ write: ".acme/config" }, { write: ".claude/x" }, { write: "a.txt" }, "HTTP 429"]);
  const acme = {
    name: "acme",
    locate: ({ env }) => withEnv(locateProgram({ agent: "acme", names: ["acme"], args: [] }, {}, env), { QUIET: "1" }),
    credentials: keysOf("ACME|OPENROUTER"),
    protectedPaths: [".acme"],
    failureInText: ({ lastChunk }) => modelFailure(lastChunk, "Run `acme login`."),
  };
  Object.assign(process.env, { OPENROUTER_API_KEY: "own", CURSOR_API_KEY: "foreign" });
  const { cwd } = sandbox();
  const result = await run(acme, { prompt: "go", cwd, allow: "edit", env: { PI_ACP_ACME_CMD: script.commandLine } });
  assert.deepEqual([result.error.code, result.changedFiles, result.denials.length], ["quota", [join(cwd, "a.txt")], 2]);
  const [{ env }] = script.processes();
  assert.deepEqual([env.QUIET, env.OPENROUTER_API_KEY, env.CURSOR_API_KEY], ["1", "own", undefined]);
});

test("an agent that loses a race at its start is started again, but not for ever", async () => {
  const loses = { before: { start: [{ stderr: "database is locked" }, { exit: 1 }] } };
  for (const [script, code, starts] of [
    [{ launches: [loses] }, undefined, 2],
    [loses, "crashed", 3],
    [{ before: { start: { exit: 1 } } }, "crashed", 1],
  ]) {
    const agent = scriptedAgent(script);
    const { error } = await run({ ...agent, lostRace: /locked/ }, { prompt: "go", cwd: sandbox().cwd });
    assert.deepEqual([error?.code, agent.processes().length, agent.running()], [code, starts, []]);
  }
});

test("a hooks folder that cannot be listed is a SubagentError with its cause", async () => {
  const { cwd } = sandbox();
  mkdirSync(join(cwd, ".github"));
  writeFileSync(join(cwd, ".github", "hooks"), "");
  const error = await openSession(copilot({ command: scriptedAgent().command }), { cwd }).catch((thrown) => thrown);
  assert.deepEqual([error.name, error.code, error.cause.code], ["SubagentError", "denied", "ENOTDIR"]);
});
