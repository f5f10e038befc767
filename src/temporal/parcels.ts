// Carries what is larger than a payload, with no store but Temporal: each part is the input of a workflow that never runs.
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { zstdCompress, zstdDecompress } from "node:zlib";
import type { Client } from "@temporalio/client";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import type { Parcel, RemoteResult } from "./contract.js";

const NAME = "subagent-parcel";
/** Temporal warns of payloads from 256 KB, and refuses those over 2 MB. */
const MOST_INLINE = 200_000;
const PART = 1 << 20;
const MOST_UNPACKED = 500 << 20;

type Payload = Parameters<Client["options"]["loadedDataConverter"]["payloadConverter"]["fromPayload"]>[0];

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? "");

/** Resolves with `undefined` for a value that needs no parcel. */
export async function pack(client: Client, value: unknown): Promise<Parcel | undefined> {
  if (sizeOf(value) <= MOST_INLINE) return undefined;
  const bytes = await promisify(zstdCompress)(JSON.stringify(value));
  const parcel = { id: randomUUID(), parts: Math.ceil(bytes.length / PART) };
  for (let part = 0; part < parcel.parts; part++) {
    const handle = await client.workflow.start(NAME, {
      taskQueue: NAME,
      workflowId: `${NAME}-${parcel.id}-${part}`,
      args: [new Uint8Array(bytes.subarray(part * PART, (part + 1) * PART))],
      workflowExecutionTimeout: "1 hour",
    });
    await handle.terminate("It only holds data.");
  }
  return parcel;
}

export async function unpack<Value>(client: Client, { id, parts }: Parcel): Promise<Value> {
  try {
    const pieces: Uint8Array[] = [];
    for (let part = 0; part < parts; part++) {
      const { events } = await client.workflow.getHandle(`${NAME}-${id}-${part}`).fetchHistory();
      pieces.push(await decode(client, events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? []));
    }
    return JSON.parse(
      String(await promisify(zstdDecompress)(Buffer.concat(pieces), { maxOutputLength: MOST_UNPACKED })),
    );
  } catch (error) {
    const hint = "Check the server. A parcel is kept as long as the namespace keeps closed workflows.";
    throw new SubagentError("download_failed", `Cannot get a parcel from Temporal: ${messageOf(error)}`, hint);
  }
}

/** The first of some payloads that the SDK hands out raw. */
export async function decode<Value>(client: Client, payloads: Payload[]): Promise<Value> {
  const { payloadCodecs, payloadConverter } = client.options.loadedDataConverter;
  let decoded = payloads;
  for (const codec of payloadCodecs.toReversed()) decoded = await codec.decode(decoded);
  return payloadConverter.fromPayload(decoded[0] ?? {});
}

/** The result as a payload can hold it. Its small fields stay, so that a workflow can go by them. */
export async function fitted(client: Client, result: RemoteResult): Promise<RemoteResult> {
  const parcel = await pack(client, result);
  if (!parcel) return result;
  const { change, worktree } = result;
  const emptied = {
    ...{ text: "", answer: "", output: undefined, earlierMessages: [], stderr: "" },
    ...{ changedFiles: [], denials: [], notices: [], attempts: undefined },
    ...{ change: { ...change, diff: undefined }, worktree: { ...worktree, diff: "" } },
  };
  const large = Object.entries(emptied).filter(
    ([name]) => sizeOf(result[name as keyof RemoteResult]) > MOST_INLINE / 2,
  );
  const cut = { ...result, parcel, ...Object.fromEntries(large) };
  const notice = `Too large for a workflow, and left to \`wholeResult\`: ${large.map(([name]) => name).join(", ")}.`;
  return { ...cut, notices: large.length > 0 ? [...cut.notices, notice] : cut.notices };
}

/** A result with all that was too large for its workflow. Call it from a client or an activity. */
export async function wholeResult<Output>(client: Client, result: RemoteResult<Output>): Promise<RemoteResult<Output>> {
  return result.parcel ? unpack(client, result.parcel) : result;
}
