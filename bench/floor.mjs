// The least that a client can do: split lines and parse them. No client can be faster.

/** Speaks to an agent's pipes. `onUpdate` is called for each notification. Returns the function that sends a request. */
export function floorClient({ stdin, stdout }, onUpdate = () => {}) {
  let answer;
  let rest = "";
  stdout.setEncoding("utf8").on("data", (data) => {
    const lines = data.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      const message = JSON.parse(line);
      if (message.method) onUpdate(message);
      else answer(message.result);
    }
  });
  return (method, params) => {
    stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
    return new Promise((resolve) => {
      answer = resolve;
    });
  };
}

/** Opens a session through `request`. Resolves with the function that sends a prompt. */
export async function openWith(request) {
  await request("initialize", { protocolVersion: 1 });
  const { sessionId } = await request("session/new", { cwd: process.cwd(), mcpServers: [] });
  return (text) => request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
}
