import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { eventually, isAlive, ROOT } from "../../test/support/sandbox.js";
import { withAntigravity } from "./support/antigravity.js";
import { call, THEN } from "./support/model.js";
import { machine, PI_PACKAGE } from "./support/pi.js";

test("a subagent in an SDK session gets both extensions, and what it leaves behind cannot crash its host", async (t) => {
  const user = await withAntigravity(t, { steps: "From Antigravity" });
  const steps = [
    call("AskAntigravity", { prompt: "Go" }),
    call("run_command", { CommandLine: "echo $$ > pid; sleep 600", IsDaemon: true, WaitMsBeforeAsync: 500 }),
    call("schedule", { Prompt: "too late", DurationSeconds: 2, IsDaemon: true }),
  ];
  const host = join(ROOT, "e2e/pi/support/sdk-host.mjs");
  await execa(process.execPath, [host, steps.join(THEN)], { cwd: user.cwd, env: user.env, timeout: 120_000 });
  assert.match(user.requests.at(-1).system, /# Messages and waiting/);
  assert.match(user.requests.at(-1).heard.join("\n"), /From Antigravity.*task-1 running.*timer-1 running/s);
  await eventually(async () => !(await isAlive(Number(user.read("pid")))));
});

test("pi's own types satisfy those that we declare for it", async (t) => {
  const user = await machine(t);
  user.write(
    "check.mts",
    `import type * as real from ${JSON.stringify(join(PI_PACKAGE, "dist/index.js"))};
    import type * as ours from ${JSON.stringify(join(ROOT, "src/pi/host/api.js"))};
    type Fits<Given extends Wanted, Wanted> = Given;
    type Sent<Name> = Extract<real.ExtensionEvent, { type: Name }>;
    // Checked apart: overloads, TypeBox's brand on a schema, and settings that only we know.
    type Apart = "on" | "registerTool" | "getSettings";
    export type Checks = [
      Fits<real.ExtensionToolContext, ours.ToolContext>,
      Fits<real.ExtensionAPI, Omit<ours.Pi, Apart>>,
      Fits<ReturnType<real.ExtensionAPI["getSettings"]>, Omit<ReturnType<ours.Pi["getSettings"]>, "agyMode">>,
      Fits<Omit<ours.Tool<any>, "parameters" | "renderCall">, Omit<real.ToolDefinition<any>, "parameters">>,
      Fits<keyof ours.Tool<any>, keyof real.ToolDefinition>,
      Fits<{ [Name in keyof ours.Events]: Sent<Name> }, ours.Events>,
      Fits<keyof ours.Events, real.ExtensionEvent["type"]>,
    ];`,
  );
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  const { stdout, exitCode } = await execa(
    "tsc",
    [...flags, "--typeRoots", join(ROOT, "node_modules/@types"), "check.mts"],
    {
      cwd: user.cwd,
      preferLocal: true,
      localDir: ROOT,
      reject: false,
    },
  );
  assert.equal(exitCode, 0, stdout);
});
