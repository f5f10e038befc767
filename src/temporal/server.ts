import type { Connection, ConnectionOptions } from "@temporalio/client";
import { loadClientConnectConfig } from "@temporalio/envconfig";
import { messageOf } from "../acpclient/errors.js";
import { invalid } from "../request/check-fields.js";
import { TASK_QUEUE } from "./contract.js";

/** What the flags say. All else comes from Temporal's own variables and its temporal.toml. */
export interface Server {
  address?: string;
  taskQueue?: string;
}

type Connected = Pick<Connection, "workflowService" | "close">;
type Connect<Kind> = (options: Pick<ConnectionOptions, "address" | "tls"> & { apiKey?: string }) => Promise<Kind>;

export interface Reached<Kind> {
  connection: Kind;
  address: string;
  namespace: string;
  taskQueue: string;
  hasWorkers: boolean;
}

const ACTIVITY_QUEUE = 2;

/** Connects, and tries the namespace and the key. */
export async function reach<Kind extends Connected>(server: Server, connect: Connect<Kind>): Promise<Reached<Kind>> {
  let { address, taskQueue = TASK_QUEUE } = server;
  let connection: Kind | undefined;
  try {
    const { connectionOptions, namespace = "default" } = loadClientConnectConfig();
    address ??= connectionOptions.address ?? "localhost:7233";
    connection = await connect({ ...connectionOptions, address });
    const asked = { namespace, taskQueue: { name: taskQueue }, taskQueueType: ACTIVITY_QUEUE };
    const { pollers } = await connection.workflowService.describeTaskQueue(asked);
    return { connection, address, namespace, taskQueue, hasWorkers: pollers.length > 0 };
  } catch (error) {
    await connection?.close();
    const said = messageOf((error as Error).cause ?? error);
    // The worker's native part prints a whole structure.
    const [, reason = said] = /message: "(.+?)"/.exec(said) ?? [];
    const hint = "Check the address, and the TEMPORAL_* variables. For a server to try: temporal server start-dev";
    throw invalid(`Cannot use Temporal${address ? ` at ${address}` : ""}: ${reason.replace(/\.$/, "")}.`, hint);
  }
}
