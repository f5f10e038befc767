import type { Adapter } from "../acpclient/adapter.js";

/** An agent's name, the id of one installed from the registry, or an adapter. */
export type AgentRef = string | Adapter;
