import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { programCommand } from "../programs.js";

/** A process that outlives the host, and cleans up a tree if the host dies first. */
export interface Watchdog {
  /** Tells it the tree's members. */
  update(members: string): void;
  /** Resolves once it has left, having done nothing. */
  dismiss(): Promise<void>;
  /** Has it clean up as if the host had died, and resolves once it has. */
  handOver(): Promise<void>;
}

// A waiting shell costs a millisecond and no memory to speak of. Node starts only if the host is gone.
// The first line names the root, which gets the limit of mark.ts while it boots, where the system has `prlimit`.
const WAIT_FOR_HOST = `read -r last && [ "$last" != done ] && /usr/bin/prlimit --pid "\${last%%:*}" --locks="$3:"
while read -r line; do last=$line; done
[ "$last" = done ] || echo "$last" | "$@"`;

/** The host's death shows as the end of a pipe, which holds under systemd and in containers, where parent ids do not. */
export function startWatchdog(mark: string, scratch: string): Watchdog {
  const [node, reaper] = programCommand("reaper");
  const [program, args] =
    process.platform === "win32"
      ? [node, [reaper, mark, scratch]]
      : ["/bin/sh", ["-c", WAIT_FOR_HOST, "subagent-watchdog", node, reaper, mark, scratch]];
  const child = spawn(program, args, {
    cwd: "/",
    // The host's NODE_OPTIONS may name loaders that resolve only from its own folder.
    env: { ...process.env, NODE_OPTIONS: undefined, ELECTRON_RUN_AS_NODE: "1" },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    windowsHide: true,
  });
  const gone = new Promise<void>((resolve) => child.on("close", () => resolve()).on("error", () => resolve()));
  // A spawn that fails for want of descriptors has no pipe.
  const pipe = child.stdin as Socket | undefined;
  pipe?.on("error", () => {}).unref();
  child.unref();
  const end = (lastWords: string): Promise<void> => {
    child.ref();
    if (!pipe?.writableEnded) pipe?.end(lastWords);
    return gone;
  };
  return {
    update: (members) => void pipe?.write(`${members}\n`),
    dismiss: () => end("done\n"),
    handOver: () => end(""),
  };
}
