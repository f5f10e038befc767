import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A prompt that makes the scripted model call a tool. Join several with "\n" for one batch, or with THEN for the next. */
export const call = (tool, args = {}) => `CALL ${tool} ${JSON.stringify(args)}`;
export const THEN = "\nTHEN\n";

const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text).join("") : (content ?? ""));

/** A model on loopback that makes the calls in the latest prompt, and then repeats what it was last sent. */
export async function startModel() {
  const requests: any[] = [];
  const server = createServer(async (request, response) => {
    const { messages, tools = [] }: any = await json(request);
    const said = (roles) => messages.filter(({ role }) => roles.includes(role)).map(textOf);
    requests.push({
      system: said(["system", "developer"]).join("\n"),
      heard: said(["user", "tool"]),
      tools: tools.map((tool) => tool.function.name),
      declarations: Object.fromEntries(tools.map((tool) => [tool.function.name, tool.function])),
    });
    const delta = answer(messages);
    const chunk = { choices: [{ index: 0, delta, finish_reason: delta.content ? "stop" : "tool_calls" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  const provider = {
    baseUrl: `http://127.0.0.1:${(server.address() as any).port}/v1`,
    api: "openai-completions",
    apiKey: "fake",
    models: [{ id: "gemini-mock" }, { id: "other-mock" }],
  };
  return { requests, provider };
}

function answer(messages) {
  const promptAt = messages.findLastIndex((message) => message.role === "user" && textOf(message).startsWith("CALL "));
  const made = messages.slice(promptAt).filter(({ role }) => role === "assistant").length;
  const batch = promptAt < 0 ? undefined : textOf(messages[promptAt]).split(THEN)[made];
  if (!batch) {
    const news = messages.slice(messages.findLastIndex(({ role }) => role !== "user" && role !== "tool") + 1);
    return { content: `SAW ${news.map(textOf).join("\n")}` };
  }
  const tool_calls = batch.split("\n").map((line, index) => {
    const [, name, args] = /^CALL (\S+) (.*)$/s.exec(line) as string[];
    return { index, id: `c${messages.length}x${index}`, type: "function", function: { name, arguments: args } };
  });
  return { tool_calls };
}
