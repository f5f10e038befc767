import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { programCommand } from "../../acpclient/programs.js";
import { LINGER_SECONDS } from "../agent/children.js";
import { writeExecutable } from "../executable.js";
import { type Observer, observe } from "../observer.js";
import { createStage } from "../stage.js";
import {
  type AgyAuthType,
  type AgyServerScript,
  browsersFile,
  HARNESS,
  redirectFile,
  TOKEN,
  TOKEN_FILES,
} from "./script.js";

export interface AgyServer extends Observer {
  /** An `agy_acp_server.par` with its harness beside it, for `agy({ binary })` or `PI_ACP_AGY_CMD`. */
  readonly binary: string;
  /** Writes the two files of Google's archive into a folder, as shell scripts. Returns the server's path. */
  writeInto(folder: string): string;
  /**
   * Writes a working sign-in, by default an API key's, into a `.gemini` folder.
   * Returns the variables that a run needs: `GEMINI_HOME`, and a made-up key if the type takes one.
   */
  signIn(type?: AgyAuthType, geminiHome?: string): Record<string, string>;
  /** The loopback address that Google would send the browser to, once a sign-in link is out. A GET on it signs in. */
  redirect(): string | undefined;
  /** The programs that it opened a link with. `system` stands for the user's own browser, which it never starts. */
  browsers(): string[];
}

const KEYS: Record<string, Record<string, string>> = {
  "gemini-api-key": { GEMINI_API_KEY: "s3cr3t-gemini-key" },
  "agent-platform": { GOOGLE_API_KEY: "s3cr3t-google-key" },
};

/** A stand-in for Google's `agy_acp_server`, built from public records of it, defects included. Needs a POSIX shell. */
export function agyServer(script: AgyServerScript = {}): AgyServer {
  const folder = createStage(script);
  const read = (file: string): string | undefined => (existsSync(file) ? readFileSync(file, "utf8") : undefined);

  function writeInto(target: string): string {
    const binary = writeExecutable(join(target, "agy_acp_server.par"), [...programCommand("agy-server"), folder]);
    writeFileSync(join(target, HARNESS), `#!/bin/sh\nexec /bin/sleep ${LINGER_SECONDS}\n`);
    chmodSync(join(target, HARNESS), 0o755);
    return binary;
  }

  function signIn(type: AgyAuthType = "gemini-api-key", home = join(folder, ".gemini")): Record<string, string> {
    const profile = join(home, "antigravity-acp");
    const gcp = type === "oauth-business" ? { project: "a-project", location: "global" } : undefined;
    const tokenFile = TOKEN_FILES[type];
    mkdirSync(profile, { recursive: true });
    writeFileSync(join(profile, "settings.json"), JSON.stringify({ auth: { type }, gcp }));
    if (tokenFile) writeFileSync(join(profile, tokenFile), TOKEN, { mode: 0o600 });
    return { GEMINI_HOME: home, ...KEYS[type] };
  }

  return {
    ...observe(folder),
    binary: writeInto(join(folder, "bin")),
    writeInto,
    signIn,
    redirect: () => read(redirectFile(folder)) || undefined,
    browsers: () => read(browsersFile(folder))?.split("\n").slice(0, -1) ?? [],
  };
}
