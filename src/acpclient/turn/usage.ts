import type { Wire } from "../adapter.js";
import type { Usage } from "../events.js";
import { addUsage } from "../result.js";
import { asNumber, asString, asWire, asWires } from "../wire/values.js";

/** The tokens that a prompt's reply reports. Only the rows by model count an agent's own subagents, so the larger wins. */
export function usageOf(reply: Wire): Usage | undefined {
  const stated = countsIn(asWire(reply.usage));
  const rows = asWires(asWire(asWire(reply._meta).quota).model_usage).map((row) => asWire(row.token_count));
  const summed = rows
    .map((row) =>
      countsIn({ ...row, cachedReadTokens: row.cachedInputTokens, thoughtTokens: row.reasoningOutputTokens }),
    )
    .reduce((sum, counts) => addUsage(sum, counts), undefined);
  return (summed?.totalTokens ?? 0) > (stated?.totalTokens ?? 0) ? summed : stated;
}

/** The model that a reply's rows name, if they name only one. */
export function modelOf(reply: Wire): string | undefined {
  const [row, ...others] = asWires(asWire(asWire(reply._meta).quota).model_usage);
  return others.length === 0 ? asString(row?.model) : undefined;
}

/** Reads the protocol's token counts. All zeros mean that the agent does not count. */
export function countsIn(counts: Wire): Usage | undefined {
  const inputTokens = asNumber(counts.inputTokens) ?? 0;
  const outputTokens = asNumber(counts.outputTokens) ?? 0;
  const totalTokens = asNumber(counts.totalTokens) ?? inputTokens + outputTokens;
  const usage: Usage = { inputTokens, outputTokens, totalTokens };
  for (const name of ["thoughtTokens", "cachedReadTokens", "cachedWriteTokens"] as const) {
    if (Number.isFinite(counts[name])) usage[name] = counts[name] as number;
  }
  return totalTokens > 0 ? usage : undefined;
}

/** When the last of the exceeded limits in a `quota/status_update` is lifted. */
export function resetTimeIn(status: Wire): string | undefined {
  const meters = asWires(status.pools).flatMap((pool) => asWires(pool.meters));
  const times = meters.map((meter) => (meter.status === "exceeded" && Date.parse(String(meter.resetsAt))) || 0);
  const last = times.reduce((latest, time) => Math.max(latest, time), 0);
  return last > Date.now() ? new Date(last).toISOString() : undefined;
}
