import { rulesOf } from "../../permissions/policy.js";
import type { SessionOptions } from "../../request.js";

/** All that a request says about its sandbox. Turns with the same reach can share a process. */
export interface Reach {
  /** `wanted` is a sandbox wherever one can be had. */
  demand: "none" | "wanted" | "needed";
  write: string[];
  read: string[];
  hide: string[];
  hidesEnvFiles: boolean;
  network?: string[];
}

export function reachOf({ allow, onPermission, sandbox, mcpServers = [] }: SessionOptions): Reach {
  const { level, editFolders = [], readFolders = [] } = rulesOf(allow);
  const { read = [], write = [], hide = [], network } = typeof sandbox === "object" ? sandbox : {};
  const isOff = sandbox === false || level === "all";
  return {
    demand: sandbox || level === "workspace" ? "needed" : isOff ? "none" : "wanted",
    // The callback may grant any edit, and the walls stand before it is asked.
    write: [...(level !== "read" || onPermission ? ["."] : []), ...editFolders, ...write],
    read: [...readFolders, ...read],
    hide,
    hidesEnvFiles: level === "read",
    network: network && [...network, ...mcpServers.flatMap((server) => ("url" in server ? server.url : []))],
  };
}
