// An ACP agent that costs almost nothing, so that a timing shows the client's own cost.
// The prompt says what to send:
//   "text N BYTES"      N message chunks of BYTES characters
//   "thoughts N BYTES"  N thought chunks, then "ok"
//   "tools N BYTES"     N tool calls, each completed with BYTES characters of output, then "ok"
//   "mixed N BYTES"     N of both, then "ok"
//   "output N BYTES"    one tool call whose output streams as N lines of BYTES characters, then "ok"
//   "asks N"            N permission requests to read a file, one after another, then the number granted
//   anything else       one chunk, "ok"
// Loading the session "history-N" replays N turns.
// FLOOD_START_MS delays the reply to `initialize`, as a real agent's start-up does.
import { join } from "node:path";

const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const write = (text) => new Promise((resolve) => process.stdout.write(text, resolve));
const update = (sessionId, update) => line({ method: "session/update", params: { sessionId, update } });
const chunk = (sessionId, text, sessionUpdate = "agent_message_chunk") =>
  update(sessionId, { sessionUpdate, content: { type: "text", text } });
const toolCall = (sessionId, toolCallId, text) =>
  update(sessionId, {
    sessionUpdate: "tool_call",
    toolCallId,
    title: "Read file",
    kind: "read",
    status: "in_progress",
  }) +
  update(sessionId, {
    sessionUpdate: "tool_call_update",
    toolCallId,
    status: "completed",
    content: [{ type: "content", content: { type: "text", text } }],
  });

let sessions = 0;
let onAnswer;

async function flood(count, linesFor) {
  let batch = "";
  for (let i = 0; i < count; i++) {
    batch += linesFor(i);
    if (batch.length < 65536) continue;
    await write(batch);
    batch = "";
  }
  await write(batch);
}

async function ask(sessionId, count) {
  const options = [
    { optionId: "yes", name: "Allow", kind: "allow_once" },
    { optionId: "no", name: "Reject", kind: "reject_once" },
  ];
  let granted = 0;
  for (let id = 0; id < count; id++) {
    const toolCallId = `call-${id}`;
    const toolCall = {
      toolCallId,
      title: "Read file",
      kind: "read",
      locations: [{ path: join(process.cwd(), `${id}.txt`) }],
    };
    const { outcome } = await new Promise((resolve) => {
      onAnswer = resolve;
      write(line({ id, method: "session/request_permission", params: { sessionId, toolCall, options } }));
    });
    if (outcome.optionId === "yes") granted++;
    await write(update(sessionId, { sessionUpdate: "tool_call_update", toolCallId, status: "completed" }));
  }
  await write(chunk(sessionId, String(granted)));
}

async function streamOutput(sessionId, count, outputDelta) {
  const call = (fields) => update(sessionId, { sessionUpdate: "tool_call_update", toolCallId: "build", ...fields });
  await write(
    call({
      sessionUpdate: "tool_call",
      title: "make",
      kind: "execute",
      rawInput: { command: "make" },
      status: "in_progress",
    }),
  );
  await flood(count, () => call({ outputDelta }));
  await write(call({ status: "completed" }) + chunk(sessionId, "ok"));
}

async function prompt({ sessionId, prompt: blocks }) {
  const words = blocks.map((block) => block.text).join(" ");
  const [, kind, count, bytes = 0] = /(text|thoughts|tools|mixed|output|asks) (\d+)(?: (\d+))?/.exec(words) ?? [];
  if (kind === "asks") return ask(sessionId, Number(count));
  const body = "x".repeat(Number(bytes));
  if (kind === "output") return streamOutput(sessionId, Number(count), `${body}\n`);
  const same = chunk(sessionId, body, kind === "text" ? "agent_message_chunk" : "agent_thought_chunk");
  const tool = (i) => toolCall(sessionId, `call-${i}`, body);
  if (kind) await flood(Number(count), { tools: tool, mixed: (i) => same + tool(i) }[kind] ?? (() => same));
  if (kind !== "text") await write(chunk(sessionId, "ok"));
}

const handlers = {
  async initialize() {
    const delay = Number(process.env.FLOOD_START_MS);
    if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
    return {
      protocolVersion: 1,
      agentInfo: { name: "flood", version: "1.0.0" },
      agentCapabilities: { loadSession: true, sessionCapabilities: { close: {} } },
      authMethods: [],
    };
  },
  "session/new": () => ({ sessionId: `flood-${process.pid}-${++sessions}` }),
  async "session/load"({ sessionId }) {
    const body = "x".repeat(500);
    const said = chunk(sessionId, body, "user_message_chunk") + chunk(sessionId, body);
    await flood(
      Number(/^history-(\d+)/.exec(sessionId)?.[1] ?? 0),
      (i) => said + toolCall(sessionId, `old-${i}`, body),
    );
    return {};
  },
  "session/close": () => ({}),
  "session/prompt": (params) => prompt(params).then(() => ({ stopReason: "end_turn" })),
};

async function onLine(text) {
  const { id, method, params, result } = JSON.parse(text);
  if (!method) return onAnswer(result);
  if (id === undefined) return;
  const reply = handlers[method]
    ? { result: await handlers[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  await write(line({ id, ...reply }));
}

let rest = "";
process.stdin.setEncoding("utf8").on("data", (data) => {
  const lines = data.split("\n");
  lines[0] = rest + lines[0];
  rest = lines.pop();
  for (const text of lines) onLine(text);
});
