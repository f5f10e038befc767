import "../support/sandbox.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { toPiUsage } from "../../src/pi/ask/usage.js";

test("each token is counted once, however the agent reports cached ones and thoughts", () => {
  for (const reported of [
    { inputTokens: 100, outputTokens: 30 },
    { inputTokens: 1000, outputTokens: 30 },
    { inputTokens: 1000, outputTokens: 10, thoughtTokens: 20 },
  ]) {
    const { input, output, cacheRead } = toPiUsage({ ...reported, cachedReadTokens: 900, totalTokens: 1030 });
    assert.deepEqual({ input, output, cacheRead }, { input: 100, output: 30, cacheRead: 900 });
  }
});
