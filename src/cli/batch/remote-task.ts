import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { checkRemoteTask, inlined } from "../../temporal/check-task.js";
import type { RemoteTask } from "../../temporal/contract.js";
import { type Defaults, requestOf } from "./task.js";

export type RemoteDefaults = Defaults & Pick<RemoteTask, "repository" | "revision" | "waitForQuotaMs">;

/** Turns a line's fields into a task for a worker, or throws. Of its paths only the attachments are read here. */
export async function readRemoteTask(
  fields: Record<string, unknown>,
  { cwd: home, ...defaults }: RemoteDefaults,
): Promise<{ agentName: string; task: RemoteTask }> {
  const { attachments, ...given } = await requestOf(fields, defaults);
  const task = checkRemoteTask(given);
  const isOwnFolder = task.repository === undefined && home !== undefined;
  if (isOwnFolder) task.cwd = resolve(home, task.cwd ?? ".");
  if (task.repository !== undefined && existsSync(task.repository)) task.repository = resolve(task.repository);
  if (attachments !== undefined) {
    task.attachments = await inlined(
      attachments,
      resolve(home ?? ".", typeof fields.cwd === "string" ? fields.cwd : "."),
    );
  }
  return { agentName: task.agent, task };
}
