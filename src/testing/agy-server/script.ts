import { join } from "node:path";
import type { Conduct } from "../script.js";

export type AgyAuthType = "oauth-personal" | "oauth-business" | "gemini-api-key" | "agent-platform";

export interface AgyServerScript extends Conduct {
  /** The release to play. Default `1.3.0`. */
  version?: "1.3.0" | "1.5.0";
  /** Where the sign-in link goes. Default `stderr`. Release 1.0.0 used stdout, and needed PYTHONUNBUFFERED to show it. */
  linkOn?: "stderr" | "stdout";
  /** How long the browser flow waits. Default 300 s. */
  signInTimeoutMs?: number;
  /** `dead`: a token file that no longer works. `keychain`: a good token with no file, as on macOS. */
  token?: "dead" | "keychain";
  /** The browser flow ends in "User is ineligible for free-tier". */
  ineligible?: boolean;
  /** The business flow goes on to a second link, for choosing a licence, and waits for a GET on it. */
  chooseLicense?: boolean;
  /** It aborts unless started with `--enforce_kernel_ipv6_support=false`. */
  noIpv6?: boolean;
  /** How many updates the replay of `session/load` leaves out. */
  replayOmits?: number;
  /** A permission request comes ahead of its `tool_call`. */
  requestFirst?: boolean;
  /** Laid over this script in the first process that starts, in the second, and so on. */
  launches?: Omit<AgyServerScript, "launches">[];
}

export const HARNESS = "localharness_external";
export const TOKEN_FILES: Record<string, string | undefined> = {
  "oauth-personal": "acp_token.json",
  "oauth-business": "acp_business_token.json",
};
export const TOKEN = JSON.stringify({ token: "ya29.s3cr3t-access-token", refresh_token: "1//s3cr3t-refresh-token" });

/** The server writes these in the folder that it shares with the test. */
export const redirectFile = (folder: string): string => join(folder, "redirect");
export const browsersFile = (folder: string): string => join(folder, "browsers");
