import type {
  AgentRequestParamsByMethod,
  AnyMessage,
  ContentBlock,
  RequestId,
} from "@agentclientprotocol/sdk/unstable";
import type { RpcError, Wire } from "../adapter.js";
import { asNumber, asString, asWire } from "./values.js";

/** The older way to choose a model has left the protocol's schema, but agents still offer it. Steering is an extension. */
export type Requests = AgentRequestParamsByMethod & {
  "session/set_model": { sessionId: string; modelId: string };
  "_session/steering": { sessionId: string; prompt: ContentBlock[] };
};

export type Reply = { result: Wire; error?: undefined } | { error: RpcError };

/** Takes what the agent sends unasked. */
export interface Receiver {
  /** `size` is the frame's length. */
  onNotification(method: string, params: Wire, size: number): void;
  /** Returns the result, or `undefined` for an unknown method. `withdrawn` aborts if the agent takes the request back. */
  onRequest(method: string, params: Wire, withdrawn: AbortSignal): unknown;
  onStderr(line: string): void;
}

/**
 * JSON-RPC in which each frame takes effect before the next is looked at. The SDK's connection settles a reply through
 * a promise, so the frames behind it would overtake it.
 */
export class Dispatcher {
  receiver: Receiver | undefined;
  #nextId = 0;
  readonly #ours = new Map<unknown, (reply?: Reply) => void>();
  readonly #theirs = new Map<unknown, AbortController>();

  constructor(
    private readonly send: (frame: AnyMessage) => void,
    private readonly onFault: (error: unknown) => void,
  ) {}

  /** `onReply` is called in wire order, or with nothing by `end()`. */
  request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method],
    onReply: (reply?: Reply) => void,
  ): void {
    this.#ours.set(this.#nextId, onReply);
    this.send({ jsonrpc: "2.0", id: this.#nextId++, method, params });
  }

  notify(method: "session/cancel" | "mcp/message", params: Wire): void {
    this.send({ jsonrpc: "2.0", method, params });
  }

  /** Returns false for a frame that means nothing here. */
  receive(frame: Wire, size: number): boolean {
    const { id, method } = frame;
    const params = asWire(frame.params);
    if (typeof method !== "string") return this.#settle(frame);
    if (typeof id === "string" || typeof id === "number") void this.#answer(id, method, params);
    else if (method === "$/cancel_request") this.#theirs.get(params.requestId)?.abort();
    else this.receiver?.onNotification(method, params, size);
    return true;
  }

  /** Gives up the requests that are still open. */
  end(): void {
    for (const onReply of this.#ours.values()) onReply();
    this.#ours.clear();
  }

  // Agents send `"error": null` beside a result, and errors that lack a field.
  #settle({ id, result, error }: Wire): boolean {
    const onReply = this.#ours.get(id);
    const { code, message, data } = asWire(error);
    const said = asString(message) ?? asString(error) ?? "The agent gave no reason";
    const isResult = error === undefined || error === null;
    onReply?.(
      isResult ? { result: asWire(result) } : { error: { code: asNumber(code) ?? -32603, message: said, data } },
    );
    return this.#ours.delete(id);
  }

  async #answer(id: RequestId, method: string, params: Wire): Promise<void> {
    const withdrawal = new AbortController();
    this.#theirs.set(id, withdrawal);
    try {
      const result = await this.receiver?.onRequest(method, params, withdrawal.signal);
      const error = { code: -32601, message: `Method not found: ${method}` };
      this.send({ jsonrpc: "2.0", id, ...(result === undefined ? { error } : { result }) });
    } catch (error) {
      this.onFault(error);
    }
    this.#theirs.delete(id);
  }
}
