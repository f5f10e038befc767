/** The longest message from the client, from agy or from a hook, in characters. */
export const MAX_LINE = 256 * 1024 * 1024;

/** Larger files are reported by the edit's own snippets, not by their whole text. */
export const MAX_DIFF_BYTES = 4 * 1024 * 1024;

/** A cold start of agy has taken 13 s. */
export const PROBE_MS = 40_000;

/** The longest hook timeout that agy is known to accept. */
export const HOOK_TIMEOUT_S = 600;

/** Shorter than the hook's timeout, so that the model hears a reason instead of a failed hook. */
export const APPROVAL_MS = (HOOK_TIMEOUT_S - 30) * 1000;
