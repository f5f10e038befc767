// Real agents with no adapter, as an agent that we have never seen would run.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as library from "../dist/index.js";
import { agentFor, describeEachAgent } from "./support/each-agent.js";

const { custom, openSession, run, ...adapters } = library;

describeEachAgent((name, traits) => {
  const withoutAdapter = async ({ cwd, env }) => custom(await adapters[name]().locate({ cwd, env }));

  it("has its model's errors sorted through `custom`", async (t) => {
    const headers = { "retry-after": "0", "retry-after-ms": "10" };
    // Qwen Code tries a 500 again for over a minute, whatever its settings say.
    const expected = { 429: "quota", ...(name !== "qwen" && { 500: "model_error" }), 401: "auth_required" };
    const scripts = Object.keys(expected).map((status) => [`e${status}`, [{ status: Number(status), headers }]]);
    const agent = await agentFor(t, name, () => Object.fromEntries(scripts), { retries: false });
    await using session = await openSession(await withoutAdapter(agent), agent.request);
    for (const [status, code] of Object.entries(expected)) {
      const result = await session.run({ prompt: `[[e${status}]]` });
      assert.equal(result.error?.code, code, JSON.stringify(result));
    }
  });

  if (traits.usage !== "last" && name !== "goose") return;
  it("does not give its last model call's tokens as the total", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({ work: [tools.shell("true"), { text: "Done." }] }));
    const { status, usage } = await run(await withoutAdapter(agent), {
      ...agent.request,
      prompt: "[[work]]",
      allow: "all",
    });
    // goose reports a cost, which comes with token counts of zero.
    assert.deepEqual([status, usage?.totalTokens], ["success", name === "goose" ? 0 : undefined]);
  });
});
