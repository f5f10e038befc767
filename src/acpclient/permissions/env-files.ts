import { execFileSync } from "node:child_process";
import { join, relative } from "node:path";
import { untilChanged } from "../until-changed.js";

/** Such as `.env`, `.env.local` or `prod.env`, but no sample. */
export function isEnvFile(name: string): boolean {
  return /^\.env(rc)?(\.|$)|\.env$/i.test(name) && !/example|sample|template|\.dist$/i.test(name);
}

const trackedByIndex = untilChanged((index) => {
  // A repository's own settings could name a monitor to run.
  const args = ["-c", "core.fsmonitor=false", "ls-files", "-z", "--", ":(icase)*.env*"];
  const options = { cwd: join(index, "..", ".."), encoding: "utf8", stdio: "pipe", timeout: 10_000 } as const;
  return new Set(execFileSync("git", args, options).split("\0"));
});

/** Those of `files` that git does not track. Outside a repository that is all of them. */
export function untracked(files: string[], top: string): string[] {
  if (files.length === 0) return [];
  try {
    const tracked = trackedByIndex(join(top, ".git", "index"));
    return files.filter((file) => !tracked.has(relative(top, file).replaceAll("\\", "/")));
  } catch {
    return files;
  }
}
