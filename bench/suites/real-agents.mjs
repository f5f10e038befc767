// Four real agents on a scripted model, beside acpx: one cold run, and 24 tasks with a model that takes 3 s.
// BENCH_AGENTS=claude,codex picks some of them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { tsImport } from "tsx/esm/api";
import { benchFile, CLI, compare, execute, timesAsFast } from "../measure.mjs";

const COMMANDS = { gemini: "gemini --acp", claude: "claude-agent-acp", copilot: "copilot --acp", codex: "codex-acp" };
const runs = Number(process.env.BENCH_RUNS ?? 9);
const names = process.env.BENCH_AGENTS?.split(",") ?? Object.keys(COMMANDS);
const [TASKS, AT_ONCE, MODEL_MS] = [24, 4, 3000];
// The harness empties the environment.
const { realAgent } = await tsImport("../../e2e/support/real-agent.ts", import.meta.url);

for (const name of names) {
  const scripts = { hi: [{ text: "ok" }], slow: [{ text: "ok", until: () => sleep(MODEL_MS) }] };
  const agent = await realAgent(name, () => scripts);
  const node = (args, input) => execute([process.execPath, ...args], { ...agent.request, input });
  const saysOk = async (output) => assert.equal((await output).trim(), "ok");
  const acpx = (prompt) =>
    saysOk(
      node([
        benchFile("node_modules/acpx/dist/cli.js"),
        "--agent",
        COMMANDS[name],
        "--format",
        "quiet",
        "exec",
        prompt,
      ]),
    );
  async function floor(prompt) {
    const start = performance.now();
    const { answer, ...steps } = JSON.parse(
      await node([benchFile("floor-task.mjs"), prompt, ...COMMANDS[name].split(" ")]),
    );
    assert.match(answer, /ok$/);
    return { ms: performance.now() - start, ...steps };
  }

  await compare(
    `A cold run on ${name}. The floor's steps are the agent's own time`,
    {
      "subagent run": () => saysOk(node([CLI, "run", name, "[[hi]]"])),
      "acpx exec": () => acpx("[[hi]]"),
      floor: () => floor("[[hi]]"),
    },
    { runs, goals: [timesAsFast(2, "acpx exec")] },
  );

  const perMinute = (work) => async () => {
    const start = performance.now();
    await work();
    const ms = performance.now() - start;
    return { ms, tasksAMinute: (TASKS * 60_000) / ms };
  };
  const batch = (...flags) =>
    perMinute(async () => {
      const lines = `${JSON.stringify({ agent: name, prompt: "[[slow]]" })}\n`.repeat(TASKS);
      const output = await node([CLI, "batch", "-", "--json", "--concurrency", String(AT_ONCE), ...flags], lines);
      assert.deepEqual(
        output
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line).answer),
        Array(TASKS).fill("ok"),
      );
    });
  const inSlots = (task) =>
    perMinute(async () => {
      const queue = Array(TASKS).keys();
      const slot = async () => {
        for (const _ of queue) await task("[[slow]]");
      };
      await Promise.all(Array.from({ length: AT_ONCE }, slot));
    });
  await compare(
    `${TASKS} tasks on ${name}, ${AT_ONCE} at a time, with a model that takes ${MODEL_MS / 1000} s`,
    { "subagent batch": batch(), "with no start ahead": batch("--start-ahead", "0"), "acpx exec": inSlots(acpx) },
    { runs: 1, warmups: 0, goals: [timesAsFast(2, "acpx exec")] },
  );
  await agent.close();
}
