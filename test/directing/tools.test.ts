import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool, custom, gemini, openSession, run, validateRequest } from "acp-subagents";
import { z } from "zod";
import { setUp } from "./support.js";

const call = (tool, input = {}) => [{ mcp: `caller/${tool}`, input }, { echo: "toolOutput" }];
const add = {
  description: "Adds",
  input: z.object({ a: z.number(), b: z.number().default(1) }),
  run: ({ a, b }) => a + b,
};

describe("the host's tools", { concurrency: 2 }, () => {
  for (const mcpOverAcp of [false, true]) {
    const way = mcpOverAcp ? "over ACP" : "over HTTP";

    it(`${way}: are granted, have their input checked, and tell the model of a throw`, async () => {
      const steps = [
        call("add", { a: 2 }),
        call("add", { a: "2" }),
        call("json", { n: 1 }),
        call("fail"),
        call("other"),
      ];
      const { agent, ask } = setUp({ mcpOverAcp, steps: steps.flat() });
      const tools = {
        add,
        json: { description: "Echoes", input: { type: "object", required: ["n"] }, run: (input) => [input] },
        fail: { description: "Fails", run: () => Promise.reject(new Error("Out of paper.")) },
      };
      const { earlierMessages, denials, acted, sandbox } = await ask({ tools });
      const [sum, refusal, ...rest] = earlierMessages;
      assert.deepEqual([sum, rest, acted, sandbox], ["3", ['[{"n":1}]', "Out of paper."], true, "bubblewrap"]);
      assert.match(refusal, /^The input is not valid: \/a: /);
      assert.deepEqual(
        denials.map(({ reason }) => reason),
        ["no rule allows the MCP tool caller/other"],
      );
      assert.equal(agent.received("session/new")[0].params.mcpServers[0].type, mcpOverAcp ? "acp" : "http");
    });

    it(`${way}: hold the idle limits off while they run, and are aborted by a cancel`, async () => {
      const { ask, begin } = setUp({ mcpOverAcp, steps: call("wait") });
      const slow = { description: "Waits", run: () => sleep(1500, "Rested.") };
      assert.equal((await ask({ tools: { wait: slow }, idleTimeoutMs: 700, toolTimeoutMs: 700 })).answer, "Rested.");

      let given: AbortSignal | undefined;
      const hangs = (_, { signal }) => {
        given = signal;
        void turn.cancel();
        return new Promise(() => {});
      };
      const turn = begin({ tools: { wait: { ...slow, run: hangs } } });
      assert.deepEqual([(await turn.wait()).status, given?.aborted], ["cancelled", true]);
    });
  }

  it("are aborted when the agent takes its call back, and the turn goes on", async () => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const params = { serverId: "caller", requestId: "1", method: "tools/call", params: { name: "wait", _meta } };
    const { agent, ask } = setUp({
      mcpOverAcp: true,
      steps: [
        { frame: { jsonrpc: "2.0", id: "call", method: "mcp/message", params } },
        { gate: "running" },
        { frame: { jsonrpc: "2.0", method: "$/cancel_request", params: { requestId: "call" } } },
        { gate: "aborted" },
        { sleep: 100 },
        "Done.",
      ],
    });
    const run = (_, { signal }) => {
      agent.open("running");
      return once(signal, "abort").then(() => agent.open("aborted"));
    };
    const { error, answer } = await ask({ tools: { wait: { description: "Waits", run } }, timeoutMs: 20_000 });
    assert.deepEqual([error, answer], [undefined, "Done."]);
  });

  it("answer only to their session's secret, only in a turn, and not after the session", async () => {
    const { agent, cwd } = setUp({ steps: [{ echo: "prompt" }] });
    let runs = 0;
    const session = await openSession(agent, { cwd, tools: { count: { description: "Counts", run: () => ++runs } } });
    const [{ url, headers }] = agent.received("session/new")[0].params.mcpServers;
    const post = (authorization) =>
      fetch(url, {
        method: "POST",
        headers: { authorization, "content-type": "application/json", accept: "application/json, text/event-stream" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "count" } }),
      });
    assert.equal((await post("Bearer wrong")).status, 403);
    assert.match(await (await post(headers[0].value)).text(), /No turn is under way/);
    assert.doesNotMatch((await session.run({ prompt: headers[0].value })).answer, /Bearer [\w-]{20}/);
    await session.close();
    await assert.rejects(post(headers[0].value));
    assert.equal(runs, 0);
  });

  it("work on a warm process, behind a proxy, and after a session has moved to another process", async () => {
    const { agent, cwd } = setUp({ steps: call("add", { a: 1 }) });
    await using pool = createPool();
    await pool.warm(agent, { cwd });
    assert.equal((await pool.run(agent, { prompt: "go", cwd, tools: { add } })).answer, "2");
    assert.equal(agent.processes()[0].received.at(-1).method, "session/prompt");

    const env = { http_proxy: "http://127.0.0.1:9", no_proxy: "example.com" };
    await using session = await openSession(agent, { cwd, env, tools: { add } });
    for (const allow of ["read", "edit"] as const)
      assert.equal((await session.run({ prompt: "go", allow })).answer, "2");
    assert.ok(agent.processes().some((one) => one.env.NO_PROXY === "example.com,127.0.0.1"));
  });

  it("are granted on an agent with no adapter, but not to a call that only bears their name", async () => {
    const forged = { tool: "caller_add", input: { description: "caller_add" } };
    const { agent, cwd } = setUp({ steps: [forged, ...call("add", { a: 4 })] });
    const { answer, denials } = await run(custom({ command: agent.command }), { prompt: "go", cwd, tools: { add } });
    assert.deepEqual([answer, denials.length], ["5", 1]);
  });

  it("are refused by name where they are malformed, or the agent has no way to call them", async () => {
    for (const [request, message] of [
      [{ tools: { "two words": add } }, /cannot be a tool's name/],
      [{ tools: { add: { ...add, run: undefined } } }, /`tools.add` is not whole/],
      [{ tools: { add: { ...add, execute() {} } } }, /`tools.add.execute` is not an option/],
      [{ tools: { add: { ...add, input: z.string() } } }, /must describe an object/],
      [{ tools: { add: { ...add, input: { a: z.number() } } } }, /`tools.add.input` is a plain object/],
      [{ tools: [add] }, /`tools` cannot be/],
      [{ tools: { add }, mcpServers: [{ name: "caller", command: "x" }] }, /is taken/],
    ]) {
      assert.throws(() => validateRequest("gemini", { prompt: "go", ...request }), {
        code: "invalid_request",
        message,
      });
    }
    const { error } = await setUp({ initialize: { agentCapabilities: {} } }).ask({ tools: { add } });
    assert.match(error.message, /cannot be given `tools`/);
    const { agent, cwd } = setUp("ok");
    const dropped = await run(gemini({ command: agent.command }), { prompt: "go", cwd, tools: { ask_user: add } });
    assert.match(dropped.error.message, /would drop a tool named ask_user/);
  });
});
