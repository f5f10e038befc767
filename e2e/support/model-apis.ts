// The four model APIs that the agents speak, reduced to what a script needs.

/** One reply of the model: text, a tool call, both, or an HTTP error. */
export interface Reply {
  text?: string;
  tool?: string;
  /** A string makes a free-form tool call, which only the Responses API has. */
  input?: unknown;
  /** The tool's namespace, in the Responses API. */
  namespace?: string;
  /** The pause after each word. */
  delayMs?: number;
  /** After the last word the connection breaks, or the stream just ends. */
  breaks?: true | "quietly";
  /** The reply's end, or its break, waits for this. */
  until?: () => unknown;
  /** The model stops at its token limit, or at a safety filter. */
  stop?: "length" | "filter";
  /** The input tokens of this call. Default 10; the output is always 5. */
  tokens?: number;
  status?: number;
  headers?: Record<string, string>;
}

type HistoryItem = { text?: string } | { result: unknown };

interface Api {
  path: RegExp;
  /** The conversation, flattened to texts and tool results. */
  history(body: any): HistoryItem[];
  /** The server-sent events of one reply. `END_OF_TEXT` follows the last word. */
  stream(reply: Reply, words: string[], id: string, model: string): Iterable<any>;
}

export const END_OF_TEXT = Symbol();

export const listOf = (value) => (Array.isArray(value) ? value : value == null ? [] : [value]);
const textsOf = (content) => listOf(content).map((part) => ({ text: typeof part === "string" ? part : part.text }));

const anthropic: Api = {
  path: /\/messages$/,
  history: (body) =>
    body.messages
      .flatMap((message) => listOf(message.content))
      .flatMap((part) => (part.type === "tool_result" ? { result: part.content ?? "" } : textsOf(part))),
  *stream({ tool, input, stop, tokens = 10 }, words, id, model) {
    const usage = { input_tokens: tokens, output_tokens: 0 };
    let index = 0;
    const delta = (change) => ({ type: "content_block_delta", index, delta: change });
    yield {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    };
    if (words.length > 0 || !tool) {
      yield { type: "content_block_start", index, content_block: { type: "text", text: "" } };
      for (const text of words) yield delta({ type: "text_delta", text });
      yield END_OF_TEXT;
      yield { type: "content_block_stop", index: index++ };
    }
    if (tool) {
      const content_block = { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} };
      yield { type: "content_block_start", index, content_block };
      yield delta({ type: "input_json_delta", partial_json: JSON.stringify(input) });
      yield { type: "content_block_stop", index };
    }
    const stop_reason = stop ? { length: "max_tokens", filter: "refusal" }[stop] : tool ? "tool_use" : "end_turn";
    yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } };
    yield { type: "message_stop" };
  },
};

const gemini: Api = {
  path: /:streamGenerateContent$/,
  history: (body) =>
    body.contents
      .flatMap((content) => content.parts)
      .flatMap((part) => (part.functionResponse ? { result: part.functionResponse.response } : textsOf(part))),
  *stream({ tool, input, stop, tokens = 10 }, words) {
    const chunk = (part, rest = {}) => ({
      candidates: [{ index: 0, content: { role: "model", parts: [part] }, ...rest }],
    });
    for (const text of words) yield chunk({ text });
    yield END_OF_TEXT;
    const finishReason = stop ? { length: "MAX_TOKENS", filter: "SAFETY" }[stop] : "STOP";
    yield {
      ...chunk(tool ? { functionCall: { name: tool, args: input } } : { text: "" }, { finishReason }),
      usageMetadata: { promptTokenCount: tokens, candidatesTokenCount: 5, totalTokenCount: tokens + 5 },
    };
  },
};

const chatCompletions: Api = {
  path: /\/chat\/completions$/,
  history: (body) =>
    body.messages.flatMap((message) =>
      message.role === "tool" ? { result: message.content ?? "" } : textsOf(message.content),
    ),
  *stream({ tool, input, stop, tokens = 10 }, words, id, model) {
    const chunk = (delta, finish_reason: string | null = null) => ({
      id: `chatcmpl-${id}`,
      object: "chat.completion.chunk",
      created: 1,
      model,
      choices: [{ index: 0, delta, finish_reason }],
    });
    yield chunk({ role: "assistant" });
    for (const content of words) yield chunk({ content });
    yield END_OF_TEXT;
    if (tool) {
      const call = { name: tool, arguments: JSON.stringify(input) };
      yield chunk({ tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: call }] });
    }
    yield {
      ...chunk({}, stop ? { length: "length", filter: "content_filter" }[stop] : tool ? "tool_calls" : "stop"),
      usage: { prompt_tokens: tokens, completion_tokens: 5, total_tokens: tokens + 5 },
    };
    yield "[DONE]";
  },
};

const responses: Api = {
  path: /\/responses$/,
  history: (body) =>
    listOf(body.input).flatMap((item) =>
      item.type?.endsWith("_output") ? { result: item.output ?? "" } : textsOf(item.content),
    ),
  *stream({ tool, input, namespace, text, stop, tokens = 10 }, words, id) {
    const output: object[] = [];
    const itemEvent = (what, item) => ({ type: `response.output_item.${what}`, output_index: output.length, item });
    yield { type: "response.created", response: { id: `resp_${id}` } };
    if (words.length > 0 || !tool) {
      const item = { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] };
      yield itemEvent("added", { ...item, content: [] });
      for (const delta of words) {
        yield { type: "response.output_text.delta", item_id: item.id, output_index: 0, content_index: 0, delta };
      }
      yield END_OF_TEXT;
      yield itemEvent("done", item);
      output.push(item);
    }
    if (tool) {
      const call = { id: `fc_${id}`, call_id: `call_${id}`, name: tool, namespace };
      const item =
        typeof input === "string"
          ? { type: "custom_tool_call", ...call, input }
          : { type: "function_call", ...call, arguments: JSON.stringify(input) };
      yield itemEvent("added", item);
      yield itemEvent("done", item);
      output.push(item);
    }
    const usage = { input_tokens: tokens, output_tokens: 5, total_tokens: tokens + 5 };
    const status = stop ? "incomplete" : "completed";
    const incomplete_details = stop && { reason: { length: "max_output_tokens", filter: "content_filter" }[stop] };
    yield { type: `response.${status}`, response: { id: `resp_${id}`, status, incomplete_details, output, usage } };
  },
};

export const APIS = [anthropic, gemini, chatCompletions, responses];
