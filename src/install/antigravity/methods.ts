/** Antigravity's values of `auth.type`, those that Google intends for other programs first. */
export const AUTH_METHODS = ["gemini-api-key", "agent-platform", "oauth-business", "oauth-personal"] as const;

export type AuthMethod = (typeof AUTH_METHODS)[number];

export const METHODS_HINT = [
  "Set GEMINI_API_KEY to a key from https://aistudio.google.com/apikey and run `subagent login agy`. Or add --method:",
  "  agent-platform   GOOGLE_API_KEY, or --project and --location with Application Default Credentials",
  "  oauth-business   a Gemini Enterprise account in the browser, with --project and --location",
  "  oauth-personal   a personal Google account in the browser; Google's terms forbid this use of it",
].join("\n");

export const PERSONAL_TERMS = [
  "Google's terms forbid using a personal Antigravity sign-in through third-party software such as this,",
  "and a breach can cost you your Antigravity and Gemini CLI accounts: https://antigravity.google/terms",
  "For such use Google points to an API key or an enterprise sign-in: `subagent login agy --method gemini-api-key`.",
].join("\n");
