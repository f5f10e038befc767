// A bare ACP client for `subagent bridge`. It checks every frame that the bridge sends against the SDK's schema.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { type AgyCliScript, agyCommand } from "acp-subagents/testing";
import { Ajv2020 } from "ajv/dist/2020.js";
import { CLI, sandbox } from "../support/sandbox.js";

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.unstable.json");
const ajv = new Ajv2020({ strict: false, validateFormats: false, code: { optimize: false } }).addSchema(schema, "acp");

/** The schema's envelope takes any extension message, so each frame is held to its own method's definition. */
export function schemaFault(frame, answeredMethod?: string) {
  const [method, suffix, body] = frame.method
    ? [frame.method, "id" in frame ? "Request" : "Notification", frame.params]
    : [answeredMethod, "Response", frame.result];
  const name = frame.error
    ? "Error"
    : Object.keys(schema.$defs).find((key) => schema.$defs[key]["x-method"] === method && key.endsWith(suffix));
  const valid = name && frame.jsonrpc === "2.0" && ajv.validate(`acp#/$defs/${name}`, frame.error ?? body);
  return valid ? undefined : `${JSON.stringify(frame).slice(0, 500)}: ${name ? ajv.errorsText() : "unknown method"}`;
}

export const choose = (optionId) => ({ outcome: { outcome: "selected", optionId } });

/** Starts the bridge over a stand-in. It is ended, and its frames judged, when the test ends. */
export function startBridge(t, script: AgyCliScript = {}, options: any = {}) {
  const { box = sandbox(), agy = agyCommand(script), env } = options;
  const child = spawn(process.execPath, [CLI, "bridge"], {
    cwd: box.root,
    env: { ...process.env, ...box.env, AGY_BIN: agy.binary, ...env },
  });
  const exited = once(child, "close");
  const waiting = new Map();
  const faults: string[] = [];
  let nextId = 0;
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

  const bridge = {
    ...box,
    box,
    agy,
    child,
    exited,
    stderr: "",
    updates: [] as any[],
    asked: [] as any[],
    /** Replace it to answer otherwise. */
    onPermission: (_toolCall): any => choose("allow"),
    notify: (method, params) => send({ method, params }),
    request(method, params): Promise<any> {
      const id = nextId++;
      send({ id, method, params });
      return new Promise((resolve, reject) => waiting.set(id, { method, resolve, reject }));
    },
    async end() {
      child.stdin.end();
      await exited;
    },
    /** The stand-in's processes that held a conversation. */
    conversations: () => agy.processes().filter(({ argv }) => argv.includes("--input-format")),
    async open(method = "session/new", params = {}) {
      await initialized;
      const opened = await bridge.request(method, { cwd: box.cwd, mcpServers: [], ...params });
      const { sessionId } = { ...params, ...opened };
      return {
        sessionId,
        opened,
        cancel: () => bridge.notify("session/cancel", { sessionId }),
        set: (configId, value) => bridge.request("session/set_config_option", { sessionId, configId, value }),
        /** Never rejects: a failed turn has `error`. */
        async prompt(content: any = "go") {
          const start = bridge.updates.length;
          const prompt = typeof content === "string" ? [{ type: "text", text: content }] : content;
          const reply = await bridge.request("session/prompt", { sessionId, prompt }).catch((error) => ({ error }));
          return { ...reply, code: reply.error?.data.failure.code, ...digest(bridge.updates.slice(start)) };
        },
      };
    },
  };

  child.stdin.on("error", () => {});
  child.stderr.on("data", (data) => (bridge.stderr += data));
  let rest = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    lines.forEach(onLine);
  });
  const onLine = async (line) => {
    const frame = JSON.parse(line);
    const request = frame.method ? undefined : waiting.get(frame.id);
    const fault = schemaFault(frame, request?.method);
    if (fault) faults.push(fault);
    if (request) return frame.error ? request.reject(frame.error) : request.resolve(frame.result);
    if (frame.method === "session/update") bridge.updates.push(frame.params.update);
    if (frame.method !== "session/request_permission") return;
    bridge.asked.push(frame.params.toolCall);
    try {
      send({ id: frame.id, result: await bridge.onPermission(frame.params.toolCall) });
    } catch (error) {
      send({ id: frame.id, error: { code: -32603, message: String(error) } });
    }
  };
  const initialized = bridge.request("initialize", {
    protocolVersion: 1,
    clientCapabilities: { session: { notices: {} } },
  });
  t.after(async () => {
    await bridge.end();
    assert.deepEqual(faults, []);
  });
  return bridge;
}

/** A bridge with one new session. */
export async function openBridge(t, script: AgyCliScript = {}, options = {}) {
  const bridge = startBridge(t, script, options);
  return { bridge, session: await bridge.open() };
}

export function digest(updates) {
  const textOf = (kind) => updates.flatMap((one) => (one.sessionUpdate === kind ? one.content.text : [])).join("");
  const calls = new Map();
  for (const one of updates) if (one.toolCallId) calls.set(one.toolCallId, { ...calls.get(one.toolCallId), ...one });
  return {
    kinds: updates.map((one) => one.sessionUpdate),
    text: textOf("agent_message_chunk"),
    thought: textOf("agent_thought_chunk"),
    notices: updates.flatMap((one) => (one.sessionUpdate === "notice" ? one.title : [])),
    tools: [...calls.values()].map((call) => ({
      ...call,
      output: call.content?.find((part) => part.type === "content")?.content.text,
      diff: call.content?.find((part) => part.type === "diff"),
    })),
  };
}
