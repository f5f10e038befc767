import { execFileSync } from "node:child_process";
import { relative } from "node:path";

/** Such as `.env`, `.env.local` or `prod.env`, but no sample. */
export function isEnvFile(name: string): boolean {
  return /^\.env(rc)?(\.|$)|\.env$/i.test(name) && !/example|sample|template|\.dist$/i.test(name);
}

/** Those of `files` that git does not track. Outside a repository that is all of them. */
export function untracked(files: string[], top: string): string[] {
  if (files.length === 0) return [];
  try {
    // A repository's own settings could name a monitor to run.
    const args = ["-c", "core.fsmonitor=false", "ls-files", "-z", "--", ":(icase)*.env*"];
    const listed = execFileSync("git", args, { cwd: top, encoding: "utf8", stdio: "pipe", timeout: 10_000 });
    const tracked = new Set(listed.split("\0"));
    return files.filter((file) => !tracked.has(relative(top, file).replaceAll("\\", "/")));
  } catch {
    return files;
  }
}
