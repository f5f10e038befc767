import type { Usage } from "../../index.js";
import type { PiUsage } from "../host/api.js";

/** Pi's four counts add up to the total. Agents differ in whether their input includes the cached tokens. */
export function toPiUsage(usage: Usage): PiUsage {
  const { inputTokens, outputTokens, totalTokens } = usage;
  const { cachedReadTokens: cacheRead = 0, cachedWriteTokens: cacheWrite = 0 } = usage;
  const cached = cacheRead + cacheWrite;
  const input = inputTokens + outputTokens + cached > totalTokens ? Math.max(0, inputTokens - cached) : inputTokens;
  const output = Math.max(outputTokens, totalTokens - input - cached);
  // The price is not known.
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  return { input, output, cacheRead, cacheWrite, totalTokens, cost };
}
