import type { Usage } from "../index.js";

/** Such as `12,000 tokens, $0.0312`. */
export function describeUsage({ totalTokens, costUsd }: Usage): string {
  const tokens = totalTokens > 0 && `${totalTokens.toLocaleString("en")} tokens`;
  return [tokens, costUsd !== undefined && `$${costUsd.toFixed(4)}`].filter(Boolean).join(", ");
}
