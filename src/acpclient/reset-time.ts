const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };
const LEAD = String.raw`\b(?:resets?|retry|try again) `;
const SPAN = String.raw`(\d{1,6}(?:\.\d+)?) ?(days?|hours?|minutes?|mins?|seconds?|secs?|ms|[dhms])(?![a-z])`;
const AFTER = new RegExp(`${LEAD}(?:in|after) ((?:${SPAN}(?:,? and |, | )?)+)`, "i");
const AT = new RegExp(
  String.raw`${LEAD}(?:on|at) (\w+ \d\d?)(?:st|nd|rd|th)?(, \d{4} \d\d?:\d\d(?: [AP]M)?(?: UTC)?)`,
  "i",
);

/** Reads "will reset in 4 days, 23 hours" or "will reset on Nov 10, 2026 18:30 UTC" as an ISO 8601 time. */
export function resetTime(text: string): string | undefined {
  const [, day, time] = AT.exec(text) ?? [];
  const wait = AFTER.exec(text)?.[1];
  const date = new Date(wait ? Date.now() + durationOf(wait) : day ? day + time : Number.NaN);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

function durationOf(spans: string): number {
  let total = 0;
  for (const [, count, unit = ""] of spans.toLowerCase().matchAll(new RegExp(SPAN, "g"))) {
    total += Number(count) * (unit === "ms" ? 1 : (UNIT_MS[unit.charAt(0)] ?? 0));
  }
  return total;
}
