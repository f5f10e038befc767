// A scripted model on 127.0.0.1, for Anthropic Messages, Gemini, OpenAI Chat Completions and OpenAI Responses.
//
// A prompt picks its script with a marker: "please [[touch]]". The server keeps no state. It finds the last marker in
// the conversation and plays step N, where N counts the tool results after that marker; the last step repeats. So
// retries, resumed sessions and concurrent ones need no care. A call with no marker or no tools (a title) gets "ok".
// For prompts that a test does not write itself, a script whose name has a space is picked by those very words.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { APIS, END_OF_TEXT, listOf, type Reply } from "./model-apis.js";

export interface ModelRequest {
  /** `CONNECT` when an agent tried to reach the outside through this server, as its proxy. That is refused. */
  method?: string;
  path: string;
  body?: any;
  model?: string;
  /** The script that was played; absent for side calls. */
  script?: string;
  /** The tool results since the marker. */
  results: unknown[];
  /** The agent hung up before the reply was complete. */
  aborted?: boolean;
}

export type Step = Reply | ((request: ModelRequest) => Reply);
export type Scripts = Record<string, Step[]>;

/** One step that gives these replies in turn, as to an agent that tries again. The last repeats. */
export function attempts(...replies: Reply[]): Step {
  return () => (replies.length > 1 ? replies.shift() : replies[0]) as Reply;
}

/** `scripts` is read on each call, so more can be added later. */
export async function startModelServer(scripts: Scripts) {
  const requests: ModelRequest[] = [];

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const request: ModelRequest = { method: incoming.method, path: String(incoming.url).split("?")[0], results: [] };
    const id = `${Date.now()}_${requests.push(request)}`;
    const api = APIS.find(({ path }) => path.test(request.path));
    if (!api || incoming.method !== "POST") return fail(response, 404, "not scripted");

    const body: any = await json(incoming);
    Object.assign(request, { body, model: body.model ?? /models\/(.+):/.exec(request.path)?.[1] });
    if (!body.stream && !request.path.includes(":stream")) return fail(response, 404, "only streaming is scripted");
    if (!isSideCall(body)) Object.assign(request, placeInScript(api.history(body), scripts));
    const steps = request.script ? scripts[request.script] : [{ text: "ok" }];
    const step = steps[Math.min(request.results.length, steps.length - 1)];
    const reply = typeof step === "function" ? step(request) : step;
    if (reply.status) return fail(response, reply.status, `scripted ${reply.status}`, reply.headers);

    response.on("close", () => Object.assign(request, { aborted: !response.writableEnded }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.stream(reply, reply.text?.match(/\s*\S+\s*/g) ?? [], id, String(request.model))) {
      if (request.aborted) return;
      if (event === END_OF_TEXT) {
        await reply.until?.();
        // The pause lets the agent read the words first.
        if (reply.breaks)
          return sleep(200).then(() => void (reply.breaks === true ? response.destroy() : response.end()));
        continue;
      }
      const data = typeof event === "string" ? event : JSON.stringify(event);
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${data}\n\n`);
      if (reply.delayMs) await sleep(reply.delayMs);
    }
    response.end();
  }

  const server = createServer((incoming, response) =>
    answer(incoming, response).catch((error) => {
      if (!incoming.readableAborted) console.error("model server:", error);
      response.destroy();
    }),
  );
  server.on("connect", (incoming, socket) => {
    requests.push({ method: "CONNECT", path: String(incoming.url), results: [] });
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

/** A call for a title or a summary, which quotes the prompt and its marker. Only Codex sends tools with one. */
function isSideCall(body) {
  const input = listOf(body.input);
  const hasTools = body.tools?.length || input.some((item) => item.tools?.length);
  return !hasTools || JSON.stringify(input.at(-1) ?? "").includes("generate a very short title");
}

function placeInScript(history, scripts: Scripts) {
  let place: Pick<ModelRequest, "script" | "results"> = { results: [] };
  for (const item of history) {
    const markers = [...(item.text ?? "").matchAll(/\[\[([\w-]+)\]\]/g)].map((match) => match[1]);
    const phrase = Object.keys(scripts).find((name) => name.includes(" ") && item.text?.includes(name));
    const script = markers.findLast((name) => Object.hasOwn(scripts, name)) ?? phrase;
    if (script) place = { script, results: [] };
    else if ("result" in item) place.results.push(item.result);
  }
  return place;
}

function fail(response: ServerResponse, code: number, message: string, headers = {}) {
  const error = { code, type: code === 429 ? "rate_limit_error" : "api_error", message };
  response.writeHead(code, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ type: "error", error }));
}
