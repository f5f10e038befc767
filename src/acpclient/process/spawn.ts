import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

/**
 * Returns what `start`, a call of execa, returns. When no file descriptor is free, execa throws before it listens to
 * the child that it has made, and that child's error would then end the host.
 */
export function guardSpawn<T>(start: () => T): T {
  let child: ChildProcess | undefined;
  const onChild = (message: unknown): void => {
    child = (message as { process: ChildProcess }).process.on("error", () => {});
  };
  subscribe("child_process", onChild);
  try {
    return start();
  } catch (error) {
    if (!child || child.stdio) throw error;
    throw Object.assign(new Error("EMFILE: too many open files"), { code: "EMFILE" });
  } finally {
    unsubscribe("child_process", onChild);
  }
}
