import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, type TestContext } from "node:test";
import { processesWithHome, REAL_AGENTS, type RealAgentName, realAgent, skipReason } from "./real-agent.js";

/** Declares the same tests for each real agent. */
export function describeEachAgent(declare: (name: RealAgentName) => void) {
  for (const name of REAL_AGENTS) describe(name, { skip: skipReason(name) }, () => declare(name));
}

/** A real agent for one test. Afterwards it must have left no process or temp folder, and reached no outside host. */
export async function agentFor(t: TestContext, ...setup: Parameters<typeof realAgent>) {
  const agent = await realAgent(...setup);
  t.after(async () => {
    await agent.close();
    assert.deepEqual(await processesWithHome(agent.home), []);
    assert.deepEqual(readdirSync(agent.tmp), []);
    assert.deepEqual(
      agent.model.requests.filter(({ method }) => method === "CONNECT"),
      [],
    );
  });
  return agent;
}

/** With the reason in the message, as a bare status says little about a real agent. */
export function assertSuccess(result) {
  assert.equal(result.status, "success", JSON.stringify(result, null, 2));
}
