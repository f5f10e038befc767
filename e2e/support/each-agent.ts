import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, type TestContext } from "node:test";
import { processesWithHome, REAL_AGENTS, type RealAgentName, realAgent } from "./real-agent.js";
import { TRAITS, type Traits } from "./traits.js";

/** Declares the same tests for each real agent. */
export function describeEachAgent(declare: (name: RealAgentName, traits: Traits) => void) {
  for (const name of REAL_AGENTS) describe(name, () => declare(name, TRAITS[name]));
}

/** Cline asks for its feature flags even with telemetry off. The model server refuses that. */
const FEATURE_FLAGS = "data.cline.bot:443";

/** A real agent for one test. Afterwards it must have left no process or temp folder, and tried no outside host. */
export async function agentFor(t: TestContext, ...setup: Parameters<typeof realAgent>) {
  const agent = await realAgent(...setup);
  t.after(async () => {
    await agent.close();
    assert.deepEqual(await processesWithHome(agent.home), []);
    assert.deepEqual(readdirSync(agent.tmp), []);
    assert.deepEqual(
      agent.model.requests.filter(({ method, path }) => method === "CONNECT" && path !== FEATURE_FLAGS),
      [],
    );
  });
  return agent;
}

/** With the reason in the message, as a bare status says little about a real agent. */
export function assertSuccess(result) {
  assert.equal(result.status, "success", JSON.stringify(result, null, 2));
}
