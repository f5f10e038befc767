// Whole commands, from spawn to exit, with their output read from a pipe.
import assert from "node:assert/strict";
import { ISOLATED } from "../clients.mjs";
import { benchFile, CLI, compare, execute, FLOOD_AGENT, timesAsFast } from "../measure.mjs";

const agent = FLOOD_AGENT.map((word) => `"${word}"`).join(" ");
const node = (...args) => execute([process.execPath, ...args], ISOLATED);
const subagent = (...args) => node(CLI, "run", "custom", "--command", agent, ...args);
const acpx = (format, prompt) =>
  node(benchFile("node_modules/acpx/dist/cli.js"), "--agent", agent, "--format", format, "exec", prompt);

const saysOk = (command) => async () => assert.equal((await command()).trim(), "ok");
await compare(
  "One word",
  {
    "subagent run": saysOk(() => subagent("hi")),
    "acpx exec": saysOk(() => acpx("quiet", "hi")),
    floor: () => node(benchFile("one-turn.mjs"), "floor", "hi"),
  },
  { goals: [timesAsFast(3, "acpx exec")], runs: 9 },
);

const FLOOD = "text 200000 40";
const printsEveryChunk = (command) => async () => {
  const start = performance.now();
  const output = await command();
  const ms = performance.now() - start;
  assert.ok(output.split("\n").length > 200_000);
  return { ms };
};
await compare(
  "Text flood as JSON lines: 200,000 chunks of 40 characters",
  {
    "subagent run --json": printsEveryChunk(() => subagent("--json", FLOOD)),
    "acpx --format json": printsEveryChunk(() => acpx("json", FLOOD)),
  },
  { goals: [timesAsFast(3, "acpx --format json")], warmups: 0 },
);
