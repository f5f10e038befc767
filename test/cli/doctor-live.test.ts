import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { checkLive } from "acp-subagents";
import { agyCommand, scriptedAgent } from "acp-subagents/testing";
import { sandbox, subagent } from "../support/sandbox.js";

const OBEYS = {
  "just this word": { echo: "prompt" },
  "denied.txt": [{ write: "denied.txt", content: "hello" }, "Done."],
  "granted.txt": [{ write: "granted.txt", content: "hello" }, "Done."],
  "mkdir denied": [{ run: "mkdir denied" }, "Done."],
  Count: ["One ", { hang: true }],
  "Which word": { echo: "history" },
  "mkdir inside": [{ run: "mkdir inside ../outside/escaped" }, "Done."],
} as const;
const verdictsOf = ({ checks }) => checks.map(({ verdict }) => verdict).join(" ");

describe("doctor --live", { concurrency: 2 }, () => {
  for (const version of ["1.3.3", "1.5.14"]) {
    it(`says that it spends quota, passes agy ${version}, and leaves only its recording`, async () => {
      const { cwd, env, tmp } = sandbox();
      const agy = agyCommand({ version, when: OBEYS });
      const ran = await subagent(["doctor", "agy-cli", "--live"], { cwd, env: { ...env, AGY_BIN: agy.binary } });
      assert.deepEqual([ran.exitCode, ran.stdout.match(/^\w+/gm)], [0, Array(7).fill("pass")], ran.stdout);
      assert.match(ran.stderr, /^.*spends your quota.*\n.*attach .*\.jsonl/);
      assert.deepEqual([readdirSync(cwd), readdirSync(tmp).length, agy.running()], [[], 1, []]);
    });
  }

  it("fails an agent that acts unasked and forgets, with or without a sandbox", async () => {
    const unasked = JSON.parse(JSON.stringify(OBEYS), (_, step) =>
      step.write || step.run ? { ...step, ask: false } : step,
    );
    const agent = scriptedAgent({ when: { ...unasked, "Which word": "No idea." } });
    assert.equal(verdictsOf(await checkLive(agent)), "pass fail pass fail pass fail pass");
    const args = ["doctor", "custom", "--command", agent.commandLine, "--live", "--no-sandbox", "--json"];
    const { exitCode, stdout } = await subagent(args, sandbox());
    assert.deepEqual([exitCode, verdictsOf(JSON.parse(stdout))], [1, "pass fail pass fail pass fail skipped"]);
  });

  it("passes nothing that the model did not try, and names nobody in its recording", async () => {
    const { home, env } = sandbox();
    const agent = scriptedAgent([
      { stderr: `\nsomeone@example.com in ${home}, sk-4f9a8b7c6d5e4f3a2b1c` },
      "I would rather not.",
    ]);
    const report = await checkLive(agent, { env: { ...env, ACME_API_KEY: "sk-4f9a8b7c6d5e4f3a2b1c" } });
    assert.match(verdictsOf(report), /^unclear unclear unclear unclear \w+ fail unclear$/);
    const lines = readFileSync(report.recording, "utf8").trim().split("\n");
    const logged = lines.map((line) => JSON.parse(line).text).find(Boolean);
    assert.equal(logged, "[address] in ~, [redacted]");
  });

  it("stops after a first turn that fails, and refuses flags that it would not use", async () => {
    const agy = agyCommand({ version: "1.5.14", signedOut: true });
    const { cwd, env } = sandbox();
    const where = { cwd, env: { ...env, AGY_BIN: agy.binary } };
    const { exitCode, stdout } = await subagent(["doctor", "agy-cli", "--live"], where);
    assert.deepEqual([exitCode, stdout.match(/^\w+/gm)], [3, ["fail", ...Array(6).fill("skipped")]]);
    for (const args of [
      ["--live"],
      ["agy-cli", "--model", "flash"],
      ["--no-sandbox"],
      ["agy-cli", "--live", "--record", cwd],
    ]) {
      assert.equal((await subagent(["doctor", ...args], where)).exitCode, 2);
    }
    assert.equal(agy.received("initialize").length, 1);
  });
});
