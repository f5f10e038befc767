import type { ConnectionOptions } from "@temporalio/client";
import { loadClientConnectConfig } from "@temporalio/envconfig";
import { messageOf } from "../acpclient/errors.js";
import { invalid } from "../request/check-fields.js";
import { TASK_QUEUE } from "./contract.js";

/** What the flags say. All else comes from Temporal's own variables and its temporal.toml. */
export interface Server {
  address?: string;
  taskQueue?: string;
}

export interface Reached<Connection> {
  connection: Connection;
  address: string;
  namespace: string;
  taskQueue: string;
}

type Connect<Connection> = (
  options: Pick<ConnectionOptions, "address" | "tls"> & { apiKey?: string },
) => Promise<Connection>;

export async function reach<Connection>(server: Server, connect: Connect<Connection>): Promise<Reached<Connection>> {
  let { address, taskQueue = TASK_QUEUE } = server;
  try {
    const { connectionOptions, namespace = "default" } = loadClientConnectConfig();
    address ??= connectionOptions.address ?? "localhost:7233";
    return { connection: await connect({ ...connectionOptions, address }), address, namespace, taskQueue };
  } catch (error) {
    const hint = "Check the address, and the TEMPORAL_* variables. To try it out here: temporal server start-dev";
    throw invalid(`Cannot reach Temporal${address ? ` at ${address}` : ""}: ${messageOf(error)}.`, hint);
  }
}
