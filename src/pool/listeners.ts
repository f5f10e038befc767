/** Calls one of the caller's listeners, whose faults must not end a run or the host. */
export function ignoringErrors(listener: () => unknown): void {
  (async () => listener())().catch(() => {});
}
