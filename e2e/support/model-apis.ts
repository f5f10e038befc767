// The four model APIs that the agents speak, reduced to what a script needs.

/** One reply of the model: text, a tool call, or an HTTP error. */
export interface Reply {
  text?: string;
  tool?: string;
  /** A string makes a free-form tool call, which only the Responses API has. */
  input?: unknown;
  /** The tool's namespace, in the Responses API. */
  namespace?: string;
  /** The pause after each word. */
  delayMs?: number;
  status?: number;
  headers?: Record<string, string>;
}

type HistoryItem = { text?: string } | { result: unknown };

interface Api {
  path: RegExp;
  /** The conversation, flattened to texts and tool results. */
  history(body: any): HistoryItem[];
  /** The server-sent events of one reply. Each model call costs 10 input and 5 output tokens. */
  stream(reply: Reply, words: string[], id: string, model: string): Iterable<any>;
}

export const listOf = (value) => (Array.isArray(value) ? value : value == null ? [] : [value]);
const textsOf = (content) => listOf(content).map((part) => ({ text: typeof part === "string" ? part : part.text }));

const anthropic: Api = {
  path: /\/messages$/,
  history: (body) =>
    body.messages
      .flatMap((message) => listOf(message.content))
      .flatMap((part) => (part.type === "tool_result" ? { result: part.content ?? "" } : textsOf(part))),
  *stream({ tool, input }, words, id, model) {
    const usage = { input_tokens: 10, output_tokens: 0 };
    const delta = (change) => ({ type: "content_block_delta", index: 0, delta: change });
    const block = tool ? { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} } : { type: "text", text: "" };
    yield {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    };
    yield { type: "content_block_start", index: 0, content_block: block };
    if (tool) yield delta({ type: "input_json_delta", partial_json: JSON.stringify(input) });
    for (const text of words) yield delta({ type: "text_delta", text });
    yield { type: "content_block_stop", index: 0 };
    yield {
      type: "message_delta",
      delta: { stop_reason: tool ? "tool_use" : "end_turn" },
      usage: { output_tokens: 5 },
    };
    yield { type: "message_stop" };
  },
};

const gemini: Api = {
  path: /:streamGenerateContent$/,
  history: (body) =>
    body.contents
      .flatMap((content) => content.parts)
      .flatMap((part) => (part.functionResponse ? { result: part.functionResponse.response } : textsOf(part))),
  *stream({ tool, input }, words) {
    const chunk = (part, rest = {}) => ({
      candidates: [{ index: 0, content: { role: "model", parts: [part] }, ...rest }],
    });
    for (const text of words) yield chunk({ text });
    yield {
      ...chunk(tool ? { functionCall: { name: tool, args: input } } : { text: "" }, { finishReason: "STOP" }),
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 },
    };
  },
};

const chatCompletions: Api = {
  path: /\/chat\/completions$/,
  history: (body) =>
    body.messages.flatMap((message) =>
      message.role === "tool" ? { result: message.content ?? "" } : textsOf(message.content),
    ),
  *stream({ tool, input }, words, id, model) {
    const chunk = (delta, finish_reason: string | null = null) => ({
      id: `chatcmpl-${id}`,
      object: "chat.completion.chunk",
      created: 1,
      model,
      choices: [{ index: 0, delta, finish_reason }],
    });
    yield chunk({ role: "assistant" });
    for (const content of words) yield chunk({ content });
    if (tool) {
      const call = { name: tool, arguments: JSON.stringify(input) };
      yield chunk({ tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: call }] });
    }
    yield {
      ...chunk({}, tool ? "tool_calls" : "stop"),
      usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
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
  *stream({ tool, input, namespace, text }, words, id) {
    const call = { id: `fc_${id}`, call_id: `call_${id}`, name: tool, namespace };
    const item = !tool
      ? { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] }
      : typeof input === "string"
        ? { type: "custom_tool_call", ...call, input }
        : { type: "function_call", ...call, arguments: JSON.stringify(input) };
    const usage = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
    yield { type: "response.created", response: { id: `resp_${id}` } };
    yield { type: "response.output_item.added", output_index: 0, item: tool ? item : { ...item, content: [] } };
    for (const delta of words) {
      yield { type: "response.output_text.delta", item_id: item.id, output_index: 0, content_index: 0, delta };
    }
    yield { type: "response.output_item.done", output_index: 0, item };
    yield { type: "response.completed", response: { id: `resp_${id}`, status: "completed", output: [item], usage } };
  },
};

export const APIS = [anthropic, gemini, chatCompletions, responses];
