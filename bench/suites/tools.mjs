// A call to one of the host's tools, from the agent's permission request to its result, on the scripted agent.
import assert from "node:assert/strict";
import { openSession } from "../../dist/index.js";
import { scriptedAgent } from "../../dist/testing.js";
import { atMost, compare, scratchFolder } from "../measure.mjs";

const CALLS = 300;
const cwd = scratchFolder();
const input = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

for (const [way, mcpOverAcp] of [
  ["over ACP", true],
  ["over HTTP", false],
]) {
  for (const length of [20, 100_000]) {
    let calls = 0;
    const step = { mcp: "caller/echo", input: { text: "x".repeat(length) } };
    const agent = scriptedAgent({ mcpOverAcp, steps: [{ repeat: CALLS, steps: step }, "Done."] });
    const echo = { description: "Echoes", input, run: ({ text }) => ++calls && text };
    const session = await openSession(agent, { cwd, tools: { echo } });
    const timeCall = async () => {
      const { durationMs, status } = await session.run({ prompt: "Go" });
      assert.deepEqual([status, calls % CALLS, calls > 0], ["success", 0, true]);
      return { ms: durationMs / CALLS };
    };
    const goals = length === 20 ? [atMost(5, "ms")] : [];
    await compare(`A host tool's round trip ${way}, with ${length} characters each way`, { ours: timeCall }, { goals });
    await session.close();
  }
}
