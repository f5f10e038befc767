import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, test } from "node:test";
import { faults, scriptedAgent } from "../dist/testing.js";
import { runExample } from "../test/examples/run-example.js";
import { eventually, sandbox } from "../test/support/sandbox.js";
import { realAgent } from "./support/real-agent.js";
import { SSHD, startSshd } from "./support/sshd.js";

async function remoteWith(t, env) {
  const server = await startSshd(env);
  t.after(server.close);
  const local = { PATH: [server.bin, process.env.PATH].join(delimiter), ANTHROPIC_API_KEY: "local-key" };
  return (prompt, cwd) => runExample("over-ssh", ["remote", prompt], { cwd, env: local });
}

async function scriptedRemote(t, script) {
  const box = sandbox();
  const agent = script && scriptedAgent(script);
  agent?.writeExecutable(join(box.home, "claude-agent-acp"));
  const runThere = await remoteWith(t, { ...box.env, PATH: `${box.home}:/usr/bin:/bin` });
  return { agent, start: () => runThere("Go", box.cwd) };
}

describe("the ssh example, against a real sshd", { skip: !SSHD && "sshd is not on PATH" }, () => {
  test("real Claude edits in the folder, and is still denied a command", async (t) => {
    const claude = await realAgent("claude", (tools, cwd) => ({
      fix: [tools.write(join(cwd, "it's here", "a.txt"), "new\n"), tools.shell("touch ran.txt"), { text: "Done." }],
    }));
    t.after(claude.close);
    const cwd = join(claude.cwd, "it's here");
    mkdirSync(cwd);
    const { exitCode, stdout, stderr } = await (await remoteWith(t, claude.env))("[[fix]]", cwd);
    assert.equal(exitCode, 0, stderr);
    assert.equal(stdout, `Done.\nChanged on remote: ${join(cwd, "a.txt")}`);
    assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "new\n");
    assert.match(stderr, /Denied: .*no rule allows this command/);
    assert.ok(!existsSync(join(cwd, "ran.txt")));
  });

  test("local keys stay here, and a child that the agent leaves is ended there", async (t) => {
    const { agent, start } = await scriptedRemote(t, { steps: [{ spawn: "child" }, "ok"] });
    assert.equal((await start()).stdout, "ok");
    const [{ env }] = agent.processes();
    assert.match(env.SSH_CONNECTION, /^127\.0\.0\.1 /);
    assert.equal(env.ANTHROPIC_API_KEY, undefined);
    assert.equal(agent.pids().length, 2);
    await eventually(() => agent.running().length === 0);
  });

  for (const signal of ["SIGINT", "SIGKILL"] as const) {
    test(`after ${signal} here, an agent that ignores the cancel and the closed connection is ended there`, async (t) => {
      const { agent, start } = await scriptedRemote(t, { ...faults.hang, ignore: ["cancel", "eof"] });
      const example = start();
      await eventually(() => agent.prompts().length > 0);
      example.kill(signal);
      await example;
      await eventually(() => agent.running().length === 0);
    });
  }

  test("an agent that is missing there fails with the remote shell's words", async (t) => {
    const { exitCode, stderr } = await (await scriptedRemote(t, undefined)).start();
    assert.equal(exitCode, 1);
    assert.match(stderr, /claude-agent-acp: (command )?not found/);
  });
});
