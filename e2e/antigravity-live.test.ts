// The only tests that use the developer's own HOME, account and network. They spend quota.
import assert from "node:assert/strict";
import { it } from "node:test";
import { agy, agyCli, checkLive } from "../dist/index.js";
import { OUTER_ENV } from "../test/support/sandbox.js";

const skip = !OUTER_ENV.PI_ACP_AGY_E2E && "set PI_ACP_AGY_E2E=1 to use your installed, signed-in Antigravity";

for (const [route, agent] of [
  ["its ACP server", agy()],
  ["agy, by the route for its version", agyCli()],
  ["agy, through the bridge", agyCli({ bridge: true })],
] as const) {
  it(`Antigravity passes the live checks on ${route}`, { skip }, async (t) => {
    const { checks, error, recording } = await checkLive(agent, { env: OUTER_ENV, model: "flash low" });
    if (error?.code === "not_installed") return t.skip(error.message);
    for (const { name, verdict, detail } of checks) t.diagnostic(`${name}: ${verdict}. ${detail}`);
    assert.equal(checks[0].verdict, "pass");
    assert.deepEqual(
      checks.filter(({ verdict }) => verdict === "fail"),
      [],
      `See ${recording}`,
    );
  });
}
