import type { Choice } from "../../acpclient/adapter.js";

/** From least to most. */
export const EFFORT_LEVELS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"];

/** The entry whose level is nearest to the wanted one, ties upward. Unknown levels never match. */
export function nearestLevel<Entry>(
  wanted: string,
  entries: readonly Entry[],
  levelOf: (entry: Entry) => string | undefined,
): Entry | undefined {
  const target = rankOf(wanted);
  if (target < 0) return undefined;
  const ranked = entries.map((entry) => ({ entry, rank: rankOf(levelOf(entry)) })).filter(({ rank }) => rank >= 0);
  return ranked.sort((a, b) => Math.abs(a.rank - target) - Math.abs(b.rank - target) || b.rank - a.rank)[0]?.entry;
}

function rankOf(level = ""): number {
  return EFFORT_LEVELS.indexOf(level.trim().toLowerCase().replace(/^off$/, "none"));
}

/** The choice with this very id, else with this id or label in any case. */
export function namedChoice<Entry extends Choice>(wanted: string, offered: readonly Entry[]): Entry | undefined {
  const name = wanted.trim().toLowerCase();
  return (
    offered.find(({ id }) => id === wanted) ??
    offered.find(({ id }) => id.toLowerCase() === name) ??
    offered.find(({ label }) => label.toLowerCase() === name)
  );
}

export function matchEffort(wanted: string, offered: Choice[]): string | undefined {
  return (namedChoice(wanted, offered) ?? nearestLevel(wanted, offered, ({ id }) => id))?.id;
}
