import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = join(ROOT, "dist", "cli.js");

// Importing this file gives the test process a throw-away HOME and temp folder, and none of the developer's keys.
const base = realpathSync(mkdtempSync(join(tmpdir(), "t-")));
process.on("exit", () => rmSync(base, { recursive: true, force: true, maxRetries: 3 }));

/** The environment that the tests were started with, for the opt-in live tests and for npm's own settings. */
export const OUTER_ENV = { ...process.env };
const KEPT = /^(PATH|PATHEXT|SYSTEMROOT|COMSPEC|LANG|CI|NODE_TEST_CONTEXT)$/i;
for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];
Object.assign(process.env, sandbox().env);

/** A new project folder, HOME and temp folder. `env` points at the last two. */
export function sandbox() {
  const root = mkdtempSync(join(base, "s"));
  const [cwd, home, tmp] = ["project", "home", "tmp"].map((name) => join(root, name));
  for (const folder of [cwd, home, tmp]) mkdirSync(folder);
  return { root, cwd, home, tmp, env: { HOME: home, USERPROFILE: home, TMPDIR: tmp, TEMP: tmp, TMP: tmp } };
}

/** Runs the built command. It never rejects; stdin is empty unless `input` is given. */
export function subagent(args, options = {}) {
  return execa(process.execPath, [CLI, ...args], { reject: false, input: "", timeout: 120_000, ...options });
}

/** Polls until `check` returns something truthy, and returns that. */
export async function eventually(check, timeoutMs = 20_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Still false after ${timeoutMs} ms: ${check}`);
}

/** A zombie counts as gone: in a container nothing may be there to collect it. */
export async function isAlive(pid) {
  const { stdout } = await execa("ps", ["-o", "state=", "-p", String(pid)], { reject: false });
  return /^\s*[^Z\s]/.test(stdout);
}

export async function eventsOf(turn) {
  const events = [];
  for await (const event of turn.events) events.push(event);
  return events;
}
