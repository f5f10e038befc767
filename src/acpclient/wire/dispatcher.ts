// The SDK's root builds a validator for every message of the protocol as it loads, which takes longer than a small
// agent takes to start. We read leniently and use none, so tsconfig.json gives its JSON-RPC core a name of its own.
import { type AnyMessage, Connection, RequestError } from "@agentclientprotocol/sdk/jsonrpc";
import type { RpcError, Wire } from "../adapter.js";
import { asNumber, asString, asWire } from "./values.js";

/** Requests and responses, on the SDK. This module is loaded while the agent boots. */
export interface Rpc {
  /** Resolves with the agent's reply of either kind; rejects only when the connection ends first. */
  request(method: string, params: Wire): Promise<{ result: Wire } | { error: RpcError }>;
  notify(method: string, params: Wire): void;
  /** Takes a request or a response from the agent. Returns false for one that means nothing here. */
  receive(frame: Wire): boolean;
  /** Handles the frames received so far, then rejects the requests that are still open. */
  end(): void;
}

/** `answer` resolves with `undefined` for a method that it does not know. */
export function openRpc(send: (frame: Wire) => void, answer: (method: string, params: Wire) => Promise<unknown>): Rpc {
  // The SDK prints to the console when a response matches no request, so it is shown only those that do.
  const awaited = new Set<unknown>();
  let incoming: ReadableStreamDefaultController<AnyMessage> | undefined;
  const onRequest = async (method: string, params: unknown): Promise<unknown> => {
    const reply = await answer(method, asWire(params));
    if (reply === undefined) throw RequestError.methodNotFound(method);
    return reply;
  };
  const connection = new Connection(onRequest, () => {}, {
    readable: new ReadableStream<AnyMessage>({
      start(controller) {
        incoming = controller;
      },
    }),
    writable: new WritableStream<AnyMessage>({
      write(frame) {
        if ("method" in frame && "id" in frame) awaited.add(frame.id);
        send(frame);
      },
    }),
  });

  return {
    request: (method, params) =>
      connection.sendRequest(method, params).then(
        (result) => ({ result: asWire(result) }),
        (error: unknown) => (error instanceof RequestError ? { error } : Promise.reject(error)),
      ),
    notify: (method, params) => void connection.sendNotification(method, params).catch(() => {}),
    receive(frame) {
      const { id, method } = frame;
      const isRequest = typeof method === "string" && (typeof id === "string" || typeof id === "number");
      if (!isRequest && (method !== undefined || !awaited.delete(id))) return false;
      incoming?.enqueue((isRequest ? frame : wellFormedResponse(frame)) as AnyMessage);
      return true;
    },
    end() {
      incoming?.close();
      incoming = undefined;
    },
  };
}

// The SDK rejects a response with `"error": null` beside its result, or with an error that lacks a field.
function wellFormedResponse({ jsonrpc, id, result = null, error }: Wire): Wire {
  if (error === undefined || error === null) return { jsonrpc, id, result };
  const { code, message, data } = asWire(error);
  const text = asString(message) ?? asString(error) ?? "The agent gave no reason";
  return { jsonrpc, id, error: { code: Math.trunc(asNumber(code) ?? -32603), message: text, data } };
}
