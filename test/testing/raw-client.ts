import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { sandbox } from "../support/sandbox.js";

/**
 * A naive client, so that the kit is checked without the library's corrections. It answers a permission request with
 * the first option. When the test ends it kills what the agent left.
 */
export function rawClient(t, agent, { command = agent.command, env = {}, box = sandbox() } = {}) {
  const child = spawn(command[0], command.slice(1), {
    cwd: box.cwd,
    env: { PATH: process.env.PATH, ...box.env, ...env },
  });
  t.after(() => {
    child.kill("SIGKILL");
    for (const pid of agent.running()) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {}
    }
  });
  const waiting = new Map();
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const client = {
    ...box,
    child,
    exited: once(child, "exit"),
    closed: once(child, "close"),
    stdout: "",
    stderr: "",
    updates: [] as any[],
    /** Resolves with the whole reply: `result` or `error`. */
    call(method, params = {}): Promise<any> {
      const id = waiting.size;
      send({ id, method, params });
      return new Promise((resolve) => waiting.set(id, resolve));
    },
    open: (params = {}) => client.call("session/new", { cwd: box.cwd, mcpServers: [], ...params }),
    prompt: (sessionId, text = "go") => client.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    cancel: (sessionId) => send({ method: "session/cancel", params: { sessionId } }),
    said: () =>
      client.updates.filter((one) => one.sessionUpdate === "agent_message_chunk").map((one) => one.content.text),
  };
  child.stdin.on("error", () => {});
  child.stderr.on("data", (data) => {
    client.stderr += data;
  });
  createInterface({ input: child.stdout }).on("line", (line) => {
    client.stdout += `${line}\n`;
    if (!line.startsWith("{")) return;
    const { id, method, params, ...reply } = JSON.parse(line);
    if (!method) waiting.get(id)?.(reply);
    else if (id === undefined) client.updates.push(params.update);
    else send({ id, result: { outcome: { outcome: "selected", optionId: params.options[0].optionId } } });
  });
  return client;
}
