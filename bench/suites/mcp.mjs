// What `subagent mcp` and `subagent batch` add to the library, on an agent that costs almost nothing.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createPool, custom } from "../../dist/index.js";
import { addsAtMost, CLI, compare, execute, FLOOD_AGENT, scaling, scratchFolder, withinTimes } from "../measure.mjs";

const cwd = scratchFolder();
const agent = custom({ command: FLOOD_AGENT });
const SERVER = [CLI, "mcp", "--command", FLOOD_AGENT.map((word) => `"${word}"`).join(" ")];
const BARE_SERVER = `
  import { McpServer } from "${import.meta.resolve("@modelcontextprotocol/server")}";
  import { serveStdio } from "${import.meta.resolve("@modelcontextprotocol/server/stdio")}";
  serveStdio(() => {
    const server = new McpServer({ name: "bare", version: "1" });
    server.registerTool("nothing", {}, () => ({ content: [] }));
    return server;
  });`;

async function connect(args) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd }));
  assert.ok((await client.listTools()).tools.length > 0);
  return client;
}

async function timeStart(args) {
  const startedAt = performance.now();
  const client = await connect(args);
  const ms = performance.now() - startedAt;
  await client.close();
  return { ms };
}

await compare(
  "MCP: from spawn to the list of tools",
  {
    "subagent mcp": () => timeStart(SERVER),
    "the MCP SDK alone": () => timeStart(["--input-type=module", "--eval", BARE_SERVER]),
  },
  { goals: [withinTimes(1.5, "the MCP SDK alone")] },
);

const host = await connect(SERVER);
const pool = createPool();

async function call(name, input) {
  const { content, isError } = await host.callTool({ name, arguments: input }, { onprogress() {} });
  assert.ok(!isError, content[0].text);
  return content[0].text;
}

async function runInPool(prompt) {
  assert.equal((await pool.run(agent, { prompt, cwd })).status, "success");
}

for (const prompt of ["text 1000 20", "text 10000 20", "tools 1000 1000", "tools 10000 1000"]) {
  await compare(
    `MCP: one task, "${prompt}"`,
    {
      delegate: async () => assert.match(await call("delegate", { agent: "custom", prompt }), /succeeded/),
      library: () => runInPool(prompt),
    },
    { goals: [withinTimes(1.25, "library")] },
  );
}

await scaling("MCP: background tasks, started and waited for", 8, async (count) => {
  for (let i = 0; i < count; i++) await call("delegate", { agent: "custom", prompt: "hi", background: true });
  for (let i = 0; i < count; i++) assert.match(await call("wait", {}), /succeeded/);
});
await host.close();

const fileOf = (count, fields) =>
  `${JSON.stringify({ agent: "custom", command: FLOOD_AGENT, prompt: "hi", ...fields })}\n`.repeat(count);
const batch = (input, flag, exitCode) => execute([process.execPath, CLI, "batch", "-", flag], { input, cwd, exitCode });

for (const count of [10, 100]) {
  await compare(
    `Batch: ${count} tasks, four at a time`,
    {
      "subagent batch": async () => assert.equal((await batch(fileOf(count), "--json")).split("\n").length, count + 1),
      "library, already loaded": () => Promise.all(Array.from({ length: count }, () => runInPool("hi"))),
    },
    { runs: 3, goals: [addsAtMost(150 + count, "library, already loaded")] },
  );
}
await pool.close();

await scaling("Batch: checking a file", 5000, (count) =>
  batch(fileOf(count, { schema: { type: "array" } }), "--check"),
);
await scaling("Batch: queueing and printing tasks whose agent is missing", 1000, async (count) => {
  const results = await batch(fileOf(count, { command: ["/no/such/agent"] }), "--json", 3);
  assert.equal(results.split("\n").length, count + 1);
});
