import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { agy, claude, codex, copilot, cursor, gemini, run } from "acp-subagents";
import { agyServer, scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { sandbox } from "../support/sandbox.js";

const QUOTA = "Usage Limit Reached\n\nYou have reached your current quota for this period.";
const ERROR = "Agent execution error: ";
const HOUR = 3_600_000;

const inText = (adapter, chunks) =>
  adapter.failureInText({ answer: chunks.join(""), lastChunk: chunks.at(-1), reply: { stopReason: "end_turn" } });
const verdict = (found) => found && `${found.code}${found.retryable ? ", retryable" : ""}`;

describe("errors that arrive as text", () => {
  for (const [adapter, chunk, expected] of [
    [agy(), QUOTA, "quota, retryable"],
    [agy(), `${ERROR}request failed (code 503): busy`, "model_error, retryable"],
    [agy(), `${ERROR}model unreachable: EOF`, "model_error, retryable"],
    [agy(), `${ERROR}Error 429, Message: slow down, Status: RESOURCE_EXHAUSTED`, "quota, retryable"],
    [agy(), `${ERROR}Error 400, Message: bad field, Status: INVALID_ARGUMENT`, "model_error"],
    [agy(), `${ERROR}Error 400, Message: API key not valid., Status: INVALID_ARGUMENT`, "auth_required"],
    [agy(), `${ERROR}User location is not supported for the API use.`, "model_error"],
    [agy(), "Agent connection was lost and could not be re-established: EOF", "crashed, retryable"],
    [agy(), "The MCP server 'notes' failed to initialize", "agent_error"],
    [cursor(), "\n\nUpgrade your plan to continue", "quota, retryable"],
    [cursor(), "\n\nPlease sign in to continue", "auth_required"],
    [cursor(), "\n\nError: RetriableError: [unavailable]", "model_error, retryable"],
    [copilot(), "Error: Failed to get response from the AI model; Last error: 429 busy", "quota, retryable"],
  ] as const) {
    test(`${adapter.name}: ${JSON.stringify(chunk)}`, () => {
      for (const before of ["", "I will now ", "Let me run the tests:", "```js\nconst a"]) {
        assert.equal(verdict(inText(adapter, [before, chunk])), expected, before);
      }
    });
  }

  test("agy's error is found however it is cut into chunks", async () => {
    const errors = fc.constantFrom(QUOTA, `${ERROR}model unreachable: EOF`);
    const property = fc.property(fc.constantFrom("", "Half done.\n"), errors, fc.nat(40), (before, error, cut) => {
      const text = before + error;
      assert.ok(inText(agy(), [text.slice(0, cut), text.slice(cut)]));
    });
    await fc.assert(property, { seed: 1 });
  });

  test("an answer that quotes an error passes, wherever it is cut", () => {
    for (const text of [
      `The log says "${ERROR}boom". That is a model error.`,
      `It prints \`${ERROR}boom\``,
      `It printed:\n\n\`\`\`\n${QUOTA}\n\`\`\`\n`,
      `It printed:\n\n> ${ERROR}boom`,
      `The known errors:\n- ${ERROR}boom`,
    ]) {
      for (let cut = 0; cut < text.length; cut++) {
        assert.equal(inText(agy(), [text.slice(0, cut), text.slice(cut)]), undefined, `${cut}: ${text}`);
      }
    }
    assert.equal(inText(agy(), [`The last line is:\n${ERROR}boom`]), undefined);
    assert.equal(inText(agy(), [`First.\n${ERROR}boom`, "\nThat line is harmless."]), undefined);
    assert.equal(inText(copilot(), ["Error: ", "this ", "means ", "little."]), undefined);
    assert.equal(inText(codex(), ["exceeded retry limit, last status: 429 Too Many Requests\n\n"]), undefined);
  });

  test("a reset time is read as a date or a wait", () => {
    const resetOf = (words) => inText(agy(), [`${QUOTA} ${words}`]).resetAt;
    assert.equal(resetOf("Your limit will reset on Nov 10, 2026 18:30 UTC."), "2026-11-10T18:30:00.000Z");
    for (const [words, hours] of [
      ["reset in 4 days, 23 hours.", 119],
      ["reset after 2h59m60s.", 3],
    ] as const) {
      assert.equal(Math.round((Date.parse(resetOf(words)) - Date.now()) / HOUR), hours);
    }
    assert.equal(resetOf("Your limit will reset in due course."), undefined);
  });

  test("an error that holds the key is still an error, without the key", async () => {
    const server = agyServer({ steps: ["Working. ", `${ERROR}API key not valid: s3cr3t-gemini-key`] });
    const result = await run(agy({ binary: server.binary }), { prompt: "x", cwd: sandbox().cwd, env: server.signIn() });
    assert.equal(result.error?.code, "auth_required");
    assert.doesNotMatch(JSON.stringify(result), /s3cr3t/);
  });
});

describe("error replies", () => {
  const resetsAt = "2027-01-01T00:00:00.000Z";
  for (const [create, error, expected] of [
    [claude, { code: -32003, message: "Limit", data: { errorKind: "rate_limit", resetsAt } }, "quota, retryable"],
    [claude, { code: -32603, message: "Bad", data: { errorKind: "invalid_request" } }, "model_error"],
    [claude, { code: -32603, message: "Busy", data: { errorKind: "overloaded" } }, "model_error, retryable"],
    [gemini, { code: 400, message: "API key not valid. Please pass a valid API key." }, "auth_required"],
  ] as const) {
    test(`${create.name}: ${error.message}`, async () => {
      const { command } = scriptedAgent([{ error }]);
      const result = await run(create({ command }), { prompt: "x", cwd: sandbox().cwd });
      assert.deepEqual([verdict(result.error), result.error?.resetAt], [expected, (error as any).data?.resetsAt]);
    });
  }
});

describe("agy's log", () => {
  test("a missing IPv6 loopback is explained, and the hint's arguments mend it", async () => {
    const server = agyServer({ noIpv6: true });
    const request = { prompt: "x", cwd: sandbox().cwd, env: server.signIn() };
    const { error } = await run(agy({ binary: server.binary }), request);
    assert.equal(error?.code, "unsupported_platform");
    const args = String(/`(.*)`/.exec(error.hint)?.[1]).split(" ");
    assert.equal((await run(agy({ command: [server.binary, ...args] }), request)).status, "success");
  });

  test("a dump of the conversation that quotes the sign-in line is no sign-out", () => {
    const line = "Open the following link to authenticate the ACP server: https://example.com";
    assert.equal(agy().failureInLog?.(line)?.code, "auth_required");
    assert.equal(agy().failureInLog?.(`I1001 10:07:20.3 1 a.py:2] RAW WS MSG: {"text":"${line}"}`), undefined);
  });
});

test("Gemini CLI's prompt for a browser sign-in ends the run", async () => {
  const stdout = "Please visit the following URL to authorize the application:\n";
  const { command } = scriptedAgent({ before: { "session/new": [{ stdout }, { gate: "never" }] } });
  const { error } = await run(gemini({ command }), { prompt: "x", cwd: sandbox().cwd });
  assert.equal(error?.code, "auth_required");
});
