import assert from "node:assert/strict";
import { it } from "node:test";
import { run } from "../dist/index.js";
import { OUTER_ENV, sandbox } from "../test/support/sandbox.js";

const skip = !OUTER_ENV.PI_ACP_AGY_E2E && "set PI_ACP_AGY_E2E=1 to use your installed, signed-in Antigravity server";

// The only test that uses the developer's own HOME, account and network.
it("gets an answer from the real Antigravity server", { skip }, async () => {
  const prompt = "Reply with exactly one word: pong";
  const result = await run("agy", { cwd: sandbox().cwd, env: OUTER_ENV, prompt, timeoutMs: 180_000 });
  assert.equal(result.status, "success", `${result.error?.message} ${result.error?.hint}`);
  assert.match(result.answer, /pong/i);
});
