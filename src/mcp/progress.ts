import type { ServerContext } from "@modelcontextprotocol/server";

const CHECK_MS = 250;
const HEARTBEAT_MS = 2000;

/** While `work` is under way, tells the host each change of `describe()`, and repeats it when nothing changes. */
export async function withProgress<T>(context: ServerContext, describe: () => string, work: Promise<T>): Promise<T> {
  const progressToken = context.mcpReq._meta?.progressToken;
  if (progressToken === undefined) return work;
  let last = { progress: 0, message: "", at: 0 };
  const report = (): void => {
    const message = describe();
    if (context.mcpReq.signal.aborted) return;
    if (message === last.message && performance.now() - last.at < HEARTBEAT_MS) return;
    last = { progress: last.progress + 1, message, at: performance.now() };
    const params = { progressToken, progress: last.progress, message };
    // A host that has gone is noticed by the transport.
    context.mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
  report();
  const timer = setInterval(report, CHECK_MS);
  return work.finally(() => clearInterval(timer));
}
