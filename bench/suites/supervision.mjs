// What the watchdog, the private temp folder and the sweep of the process tree add to a healthy one-shot run.
// Both sides hold the same minimal conversation, and both wait until the agent has exited.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { custom, run, supervise } from "../../dist/index.js";
import { floorClient, openWith } from "../floor.mjs";
import { addsAtMost, compare, FLOOD_AGENT } from "../measure.mjs";

async function oneWord(child) {
  child.stderr.resume();
  const prompt = await openWith(floorClient(child));
  assert.equal((await prompt("hi")).stopReason, "end_turn");
}

await compare(
  "One word from a new agent, in a host that has run one before",
  {
    async supervised() {
      const child = await supervise(FLOOD_AGENT, { cwd: process.cwd(), env: process.env });
      await oneWord(child);
      await child.stop();
    },
    async "plain spawn"() {
      const child = spawn(FLOOD_AGENT[0], FLOOD_AGENT.slice(1));
      await oneWord(child);
      child.stdin.end();
      await once(child, "close");
    },
    "run(), with all else that it does": async () =>
      assert.equal((await run(custom({ command: FLOOD_AGENT }), { prompt: "hi" })).text, "ok"),
  },
  { goals: [addsAtMost(15, "plain spawn")], runs: 41, warmups: 3 },
);
