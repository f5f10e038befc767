// The defaults that an agent with no adapter gets.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { createPool, custom, run } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { explainReply } from "../../src/acpclient/wire/replies.js";
import { sandbox, subagent } from "../support/sandbox.js";

function setUp(script) {
  const box = sandbox();
  const agent = scriptedAgent(script);
  const ref = custom({ command: agent.command });
  return { ...box, agent, ref, ask: (request = {}) => run(ref, { prompt: "go", cwd: box.cwd, ...request }) };
}

const explain = (error, method = "session/prompt") =>
  explainReply({ name: "acme" }, method, { code: -32603, message: "Internal error", ...error }, []);

describe("an agent with no adapter", { concurrency: 2 }, () => {
  it("has its model's errors sorted by their status, wherever that is", async () => {
    const places = [
      (status) => ({ code: status }),
      (status) => ({ data: { status } }),
      (status) => ({ data: { error: { statusCode: String(status) } } }),
      (status) => ({ data: { cause: { response: { http_status: status } } } }),
      (status) => ({ data: { details: `${status} Something went wrong` } }),
      (status) => ({ data: `{"error":{"code":${status}}}` }),
      (status) => ({ message: `Internal error: API Error: ${status} {}` }),
      (status) => ({ message: `The provider answered ${status}.` }),
      (status) => ({ message: `Request failed (${status}): no` }),
    ];
    const sorted = { 429: "quota true", 401: "auth_required false", 400: "model_error false", 503: "model_error true" };
    const property = fc.property(fc.constantFrom(...places), fc.constantFrom(...Object.keys(sorted)), (at, status) => {
      const { code, retryable } = explain(at(Number(status)));
      assert.equal(`${code} ${retryable}`, sorted[status]);
    });
    await fc.assert(property, { seed: 14, numRuns: 300 });
  });

  it("has them sorted by their words where there is no status, and its own errors left alone", async () => {
    for (const [error, code, method] of [
      [{ data: { code: "provider.rate_limit" } }, "quota"],
      [{ message: "Incorrect API key provided" }, "auth_required"],
      [{ data: { errorName: "APIError" } }, "model_error"],
      [{ code: -32004, message: "Busy" }, "model_error"],
      [{ code: -32000, message: "No credentials configured" }, "auth_required"],
      [{ message: "TypeError at /app/main.js:429:17" }, "agent_error"],
      [{ message: "Unexpected token in line 500" }, "agent_error"],
      [{ message: "No reply after 500 ms, or 500ms" }, "agent_error"],
      [{ message: "EDQUOT: disk quota exceeded" }, "agent_error"],
      [{ message: "No such session", data: { status: 404 } }, "agent_error", "session/load"],
    ]) {
      assert.equal(explain(error, method).code, code, JSON.stringify(error));
    }
    await fc.assert(
      fc.property(fc.jsonValue(), (data) => Boolean(explain({ data }).hint)),
      { seed: 14 },
    );
  });

  it("fails on a model's error that comes as its answer, and not on an answer about one", async () => {
    const error = "Ran into this error: Rate limit exceeded.";
    const usage = { inputTokens: 5, outputTokens: 5, totalTokens: 10 };
    assert.equal((await setUp(error).ask()).error?.code, "quota");
    for (const steps of [[error, { usage }], ["Error: ", "HTTP 429"], "Error: the loop never ends."]) {
      assert.equal((await setUp(steps).ask()).status, "success");
    }
  });

  it("is told how to sign in, by name, and only when the caller says", async () => {
    const authMethods = [{ id: "cached_token" }, { id: "browser" }, { id: "tty", type: "terminal" }];
    const refusal = { error: { code: -32000, message: "Authentication required" } };
    const { agent, ask, cwd } = setUp({
      initialize: { authMethods },
      launches: [{ before: { "session/new": refusal } }],
    });
    const { exitCode, stderr } = await subagent(["run", "custom", "--command", agent.commandLine, "go"], { cwd });
    assert.deepEqual([exitCode, agent.received("authenticate")], [3, []]);
    assert.match(stderr, /--auth-method\) to one of its methods: cached_token, browser\./);

    assert.equal((await ask({ authMethod: "cached_token" })).status, "success");
    const [, second, third] = agent.processes()[1].received;
    assert.deepEqual([second.params, third.method], [{ methodId: "cached_token" }, "session/new"]);
    const { error } = await ask({ authMethod: "tty" });
    assert.deepEqual(
      [error?.code, error?.hint],
      ["invalid_request", "Set `authMethod` to one of: cached_token, browser."],
    );
  });

  it("does not pass its sign-in method on to a fallback", async () => {
    const { ref, cwd } = setUp({
      initialize: { authMethods: [{ id: "own" }] },
      steps: { error: { code: 429, message: "No" } },
    });
    await using pool = createPool();
    const result = await pool.run(ref, {
      prompt: "go",
      cwd,
      authMethod: "own",
      fallback: [{ agent: scriptedAgent() }],
    });
    assert.deepEqual([result.status, result.attempts.length], ["success", 2]);
  });

  it("is told of the further folders that the rules open, if it takes them", async () => {
    const agentCapabilities = { sessionCapabilities: { additionalDirectories: {}, resume: {} } };
    for (const initialize of [{ agentCapabilities }, {}]) {
      const { agent, ask, root } = setUp({ initialize });
      for (const name of ["docs", "out", "project/src"]) mkdirSync(join(root, name));
      writeFileSync(join(root, "file"), "");
      const allow = { readFolders: ["../docs", "../file", "src", "../missing"], editFolders: [join(root, "out")] };
      await ask({ allow, resume: (await ask({ allow })).sessionId });
      const sent = [...agent.received("session/new"), ...agent.received("session/resume")];
      const folders = initialize.agentCapabilities && [join(root, "docs"), join(root, "out")];
      assert.deepEqual(
        sent.map(({ params }) => params.additionalDirectories),
        [folders, folders],
      );
    }
  });

  it("gives no total where the figure is that of the last model call", async () => {
    const context = { context: { used: 1050, size: 8000 } };
    const spent = (inputTokens) => ({ usage: { inputTokens, outputTokens: 50, totalTokens: inputTokens + 50 } });
    const tool = { tool: "Look", kind: "think", ask: false };
    const totalOf = async (steps) => (await setUp([...steps, "Done."]).ask()).usage?.totalTokens;
    assert.equal(await totalOf([tool, context, spent(1000)]), undefined);
    assert.equal(await totalOf([tool, context, spent(1900)]), 1950);
    assert.equal(await totalOf([context, spent(1000)]), 1050);
  });

  it("asks each field of a form as a question, and opens no link", async () => {
    const properties = {
      colour: { type: "string", title: "Colour", oneOf: [{ const: "r", title: "Red" }] },
      other: { type: "string" },
      sizes: { type: "array", items: { enum: ["S", "M"] } },
      sure: { type: "boolean" },
      count: { type: "integer" },
    };
    const form = { mode: "form", message: "Order?", requestedSchema: { properties, required: ["colour", "count"] } };
    const requests = [form, form, { mode: "url", url: "https://example.com" }, { message: "Go on?" }];
    const { agent, ask } = setUp([...requests.map((params) => ({ request: "elicitation/create", params })), "Done."]);
    const replies = ["Red", "M", "No", "3", "r", undefined, undefined, "many", "yes"];
    const asked = [];
    await ask({ onQuestion: ({ text }) => asked.push(text) && replies.shift() });
    assert.deepEqual(asked.slice(0, 2), ["Order?\nColour", "Order?\nsizes"]);
    assert.deepEqual(
      agent.answers().map(({ result }) => result),
      [
        { action: "accept", content: { colour: "r", sizes: ["M"], sure: false, count: 3 } },
        { action: "decline" },
        { action: "decline" },
        { action: "accept", content: {} },
      ],
    );
  });
});
