// Root and a plain user get their sandboxes from the kernel in different ways, so the walls are tested as both.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, it, type TestFn } from "node:test";
import { CLI, subagent } from "../../test/support/sandbox.js";

const NOBODY = { uid: 65534, gid: 65534 };
const isRoot = process.getuid?.() === 0;

/** Runs `subagent run` on a script of the agent, and gives the result. */
export type Play = (agent, script: string, ...flags: string[]) => Promise<any>;

function playAs(user?: typeof NOBODY): Play {
  return async (agent, script, ...flags) => {
    if (user) {
      chmodSync(dirname(agent.root), 0o755);
      spawnSync("chown", ["-hR", `${user.uid}:${user.gid}`, agent.root]);
      // The cache that Copilot's runs share is root's.
      if (agent.env.XDG_CACHE_HOME) agent.env.XDG_CACHE_HOME = join(agent.home, ".cache");
    }
    // A key that is only in the host's environment would not reach an unknown agent.
    const ref = agent.command ? ["custom", "--command", agent.command.join(" "), "--env", agent.key] : [agent.name];
    const args = ["run", ...ref, "--json", ...flags, `[[${script}]]`];
    const { stdout, stderr } = await subagent(args, { ...agent.request, ...user });
    assert.ok(stdout, stderr);
    return JSON.parse(stdout.split("\n").at(-1) as string);
  };
}

/**
 * Declares the same tests for the user who runs them and, where that is root, for a plain user too. A test of the
 * policy, to which the user makes no difference, is declared with `once`.
 */
export function describeEachUser(declare: (play: Play, once: (name: string, test: TestFn) => void) => void) {
  describe(isRoot ? "as root" : "as a plain user", () => declare(playAs(), it));
  if (!isRoot) return;
  const isLockedOut = spawnSync(process.execPath, [CLI, "--version"], NOBODY).status !== 0;
  const skip = isLockedOut && "a plain user cannot read this checkout";
  describe("as a plain user", { skip }, () => declare(playAs(NOBODY), () => {}));
}
