import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import type { Wire } from "../../acpclient/adapter.js";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";
import { download, type Transfer } from "../download/download.js";
import { publicAddress } from "../download/request.js";

export const DEFAULT_REGISTRY = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json";

const MAX_BYTES = 32e6;
const REGISTRY_HINT = "Point --registry (or AGY_ACP_AGENT_JSON) at a registry.json or an agent.json.";

/** The entry with this id, unchecked, from an index or a single agent.json at a URL or a path. */
export async function readEntry(registry: string, id: string, transfer: Transfer): Promise<Wire> {
  const url = /^[a-z]{2,}:\/\//i.test(registry) && URL.canParse(registry) ? new URL(registry) : undefined;
  const place = url ? publicAddress(url) : registry;
  const remote = url && url.protocol !== "file:";
  let document: Wire;
  try {
    const bytes = await buffer(
      remote ? download(url, transfer, { maxBytes: MAX_BYTES }) : createReadStream(url ?? registry, { end: MAX_BYTES }),
    );
    if (bytes.length > MAX_BYTES) throw new Error(`it is over the limit of ${MAX_BYTES / 1e6} MB`);
    document = asWire(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (cause) {
    if (cause instanceof SubagentError) throw cause;
    const message = `Cannot read ${place} as JSON: ${oneLine(messageOf(cause))}.`;
    throw new SubagentError(remote ? "download_failed" : "invalid_request", message, REGISTRY_HINT, { cause });
  }

  const entries = "agents" in document ? asWires(document.agents) : [document];
  const entry = entries.find((candidate) => candidate.id === id);
  if (entry) return entry;
  const ids = entries.flatMap((candidate) => asString(candidate.id) ?? []);
  if (ids.length === 0) throw new SubagentError("invalid_request", `${place} lists no agents.`, REGISTRY_HINT);
  throw new SubagentError(
    "invalid_request",
    `${place} has no agent "${id}". It has: ${oneLine(ids.sort().join(", "), 2000)}.`,
    "Install one of those, or name another registry with --registry.",
  );
}
