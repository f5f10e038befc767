import { entryAt } from "./paths.js";

const MOST_KEPT = 100_000;
/** A second change within this time may leave a file's time as it was. */
const COARSEST_CLOCK_MS = 2000;

/** Remembers what `read` gives for a file or a folder, for as long as that has not changed. */
export function untilChanged<T>(read: (path: string) => T): (path: string) => T {
  const known = new Map<string, { changedAt: number; inode: number; value: T }>();
  return (path) => {
    // No program can set this time back.
    const { ctimeMs: changedAt = Number.POSITIVE_INFINITY, ino: inode = 0 } = entryAt(path) ?? {};
    const earlier = known.get(path);
    if (earlier?.changedAt === changedAt && earlier.inode === inode) return earlier.value;
    const isSettled = changedAt < Date.now() - COARSEST_CLOCK_MS;
    const value = read(path);
    if (known.size === MOST_KEPT) known.clear();
    if (isSettled) known.set(path, { changedAt, inode, value });
    return value;
  };
}
