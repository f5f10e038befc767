import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CLI, sandbox } from "../support/sandbox.js";

/** Starts `subagent mcp` with `agent` as its custom agent, and connects the official client to it. */
export async function hostFor(t, agent, flags = [], { cwd = sandbox().cwd, clientOptions = {} } = {}) {
  const client = new Client({ name: "test-host", version: "1" }, clientOptions);
  const args = [CLI, "mcp", "--command", agent.commandLine, ...flags];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd,
    env: process.env,
    stderr: "pipe",
  });
  let log = "";
  transport.stderr.on("data", (data) => {
    log += data;
  });
  await client.connect(transport);
  t.after(() => client.close());

  async function call(name, input = {}, options = {}) {
    const { content, isError = false } = await client.callTool({ name, arguments: input }, options);
    const [{ text }] = content;
    return {
      text,
      isError,
      /** What stands in the untrusted block. */
      said: /<(untrusted-\w+)>\n(.*)\n<\/\1>/s.exec(text)?.[2],
      runId: /[Rr]un ([0-9a-f]{8})\b/.exec(text)?.[1],
      sessionId: /^Session id: "(.*)"$/m.exec(text)?.[1],
    };
  }
  const delegate = (input = {}, options = {}) => call("delegate", { agent: "custom", prompt: "Go", ...input }, options);
  return { client, cwd, call, delegate, pid: transport.pid, log: () => log };
}
