// Each recorded defect of agy_acp_server, through the `agy` adapter against the stand-in.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { agy, openSession, run, start } from "acp-subagents";
import { agyFaults, agyServer } from "acp-subagents/testing";
import { eventsOf, eventually, sandbox } from "../support/sandbox.js";

function setUp(script, authType?) {
  const server = agyServer(script);
  const box = sandbox();
  const options = { cwd: box.cwd, env: { HOME: box.home, ...server.signIn(authType, join(box.home, ".gemini")) } };
  const agent = agy({ binary: server.binary });
  const begin = (request = {}) => start(agent, { prompt: "go", ...options, ...request });
  return { ...box, server, agent, options, begin };
}

async function play(script, request = {}, authType?) {
  const setting = setUp(script, authType);
  const turn = setting.begin(request);
  const events = await eventsOf(turn);
  return { ...setting, events, result: await turn.wait() };
}

async function cancelOnceItSpeaks(turn) {
  for await (const event of turn.events) if (event.type === "message") break;
  return turn.cancel();
}

const lastStates = (events) => [
  ...new Map(events.filter((one) => one.type === "tool").map((one) => [one.id, one.status])).values(),
];

describe("defects of agy_acp_server", { concurrency: 3 }, () => {
  for (const [fault, code, retryable] of [
    ["quota", "quota", true],
    ["quotaAfterOutput", "quota", true],
    ["quotaAsRefusal", "quota", true],
    ["modelUnavailable", "model_error", true],
    ["modelErrorAfterOutput", "model_error", true],
    ["modelErrorAsReply", "model_error", true],
    ["unsupportedLocation", "model_error", false],
    ["badApiKey", "auth_required", false],
    ["connectionLost", "crashed", true],
    ["mcpServerFailed", "agent_error", false],
    ["networkFailure", "agent_error", undefined],
    ["noAvx", "unsupported_platform", false],
  ] as const) {
    test(`an error does not look like success: ${fault}`, async () => {
      const { result } = await play(agyFaults[fault]);
      assert.deepEqual([result.status, result.error?.code], ["error", code]);
      if (retryable !== undefined) assert.equal(result.error.retryable, retryable);
    });
  }

  test("a quota error says when it is lifted, even if no reply follows", async () => {
    assert.equal((await play(agyFaults.quotaWithDate)).result.error.resetAt, "2026-11-10T18:30:00.000Z");
    const { error } = (await play(agyFaults.quotaThenSilence, { idleTimeoutMs: 2000 })).result;
    assert.equal(error.code, "quota");
    assert.equal(Math.round((Date.parse(error.resetAt) - Date.now()) / 3_600_000), 4 * 24 + 23);
  });

  for (const linkOn of ["stderr", "stdout"]) {
    test(`session/new that blocks on a sign-in fails at once, with no browser and no secret: ${linkOn}`, async () => {
      const { server, result, events } = await play({ token: "dead", linkOn }, {}, "oauth-personal");
      assert.equal(result.error.code, "auth_required");
      assert.equal(server.browsers().includes("system"), false);
      assert.match(server.processes()[0].env.BROWSER, /true$/);
      assert.doesNotMatch(JSON.stringify([result, events]), /s3cr3t/);
      assert.deepEqual([server.received("authenticate"), server.running()], [[], []]);
    });
  }

  test("a reply that never comes, and a cancel that is ignored, end in a kill that keeps the text", async () => {
    const { server, result } = await play(agyFaults.neverAnswers, { idleTimeoutMs: 2000, cancelTimeoutMs: 200 });
    assert.deepEqual([result.error.code, result.text, typeof result.sessionId], ["timeout", "partial", "string"]);
    assert.deepEqual([server.prompts().length, server.received("session/cancel").length, server.running()], [1, 1, []]);
  });

  test("end_turn with no text is an empty answer", async () => {
    assert.equal((await play(agyFaults.emptyTurn)).result.error.code, "empty_answer");
  });

  test("the cancel's own text stays out of the answer, and out of the next one", async () => {
    const { agent, options } = setUp({ turns: [["partial", { hang: true }]], steps: "context canceled" });
    const session = await openSession(agent, options);
    const cancelled = await cancelOnceItSpeaks(session.start({ prompt: "go" }));
    const next = await session.run({ prompt: "what does Go call it?" });
    await session.close();
    assert.deepEqual([cancelled.status, cancelled.text], ["cancelled", "partial"]);
    assert.deepEqual([next.status, next.text], ["success", "context canceled"]);
  });

  test("a cancel that is answered with -32000 is no sign-in failure", async () => {
    assert.equal((await cancelOnceItSpeaks(setUp(agyFaults.cancelAsError).begin())).status, "cancelled");
  });

  for (const requestFirst of [false, true]) {
    test(`the false "never executed" is no failure${requestFirst ? ", with the request first" : ""}`, async () => {
      const { cwd, result, events } = await play(
        { requestFirst, steps: [{ write: "a.txt", content: "A" }, "done"] },
        { allow: "edit" },
      );
      assert.deepEqual([result.status, result.answer, result.changedFiles], ["success", "done", [join(cwd, "a.txt")]]);
      assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "A");
      assert.deepEqual(lastStates(events), ["completed", "completed"]);
    });
  }

  test("a new file that onPermission grants is no violation, though it runs under another id", async () => {
    const { result } = await play({ steps: [{ write: "a.txt" }, "done"] }, { onPermission: () => true });
    assert.deepEqual([result.error, result.changedFiles.length], [undefined, 1]);
  });

  test("a call left open is closed when the turn ends", async () => {
    const { result, events } = await play(agyFaults.callLeftOpen);
    assert.deepEqual([result.status, lastStates(events)], ["success", ["failed"]]);
  });

  test("a question is never answered for the caller, nor a workspace trusted", async () => {
    const question = { steps: { question: "Which colour?", choices: ["red", "blue"] } };
    for (const script of [question, agyFaults.workspaceTrust]) {
      const { server, result } = await play(script, { allow: "all" });
      assert.deepEqual([server.answers()[0].choice, result.denials[0].kind], ["cancelled", "question"]);
    }
    assert.equal((await play(question, { onQuestion: () => "blue" })).result.text, "Answer: blue");
  });

  test("a panic after a cancel is a crash that may be retried, and a new session works", async () => {
    const { begin, server } = setUp({ ...agyFaults.panicAfterCancel, when: { afresh: "ok" } });
    const { sessionId } = await cancelOnceItSpeaks(begin());
    const { error } = await begin({ resume: sessionId }).wait();
    assert.deepEqual([error.code, error.retryable], ["crashed", true]);
    assert.match(error.message, /could not find doneCh for checkpoint/);
    assert.equal((await begin({ prompt: "afresh" }).wait()).text, "ok");
    assert.deepEqual(server.running(), []);
  });

  for (const version of ["1.3.0", "1.5.0"]) {
    test(`history comes back by resume, never by the lossy load, with the model set again: ${version}`, async () => {
      const turns = ["one", [{ echo: "history" }, " ", { echo: "model" }]];
      const { begin, server } = setUp({ ...agyFaults.loadOmitsHistory, version, turns });
      const { sessionId } = await begin({ prompt: "first", model: "pro" }).wait();
      assert.equal((await begin({ resume: sessionId, model: "pro" }).wait()).text, "first gemini-3.1-pro-high");
      assert.deepEqual(server.received("session/load"), []);
    });
  }

  test("unpacked files, log files and orphans do not outlive the run", async () => {
    const { server, result } = await play({ ...agyFaults.unpacksAndOrphans, version: "1.5.0" });
    const [{ env, children }] = server.processes();
    assert.deepEqual([result.status, children.length, server.running()], ["success", 3, []]);
    assert.deepEqual([existsSync(env.TMPDIR), env.TEMP, env.TMP], [false, env.TMPDIR, env.TMPDIR]);
  });

  test("no skill is written into the workspace, on a resume either", async () => {
    const { cwd, begin, result } = await play({ version: "1.5.0" });
    assert.equal((await begin({ resume: result.sessionId }).wait()).status, "success");
    assert.deepEqual(readdirSync(cwd), []);
  });

  test("a private home keeps a broken global hook away", async () => {
    const { root, home, cwd, server, begin } = setUp({
      steps: { write: "a.txt", ifGranted: "written", ifDenied: "blocked" },
    });
    mkdirSync(join(home, ".gemini", "config"));
    writeFileSync(
      join(home, ".gemini", "config", "hooks.json"),
      JSON.stringify({ PreToolUse: [{ command: join(root, "gone") }] }),
    );
    assert.equal((await begin({ allow: "edit" }).wait()).text, "blocked");
    const { GEMINI_HOME, ...key } = server.signIn("gemini-api-key", join(root, "private"));
    const request = { prompt: "go", cwd, allow: "edit", env: { HOME: home, ...key } } as const;
    assert.equal((await run(agy({ binary: server.binary, home: GEMINI_HOME }), request)).text, "written");
  });

  test("one failed command is no failed run", async () => {
    const { result, events } = await play(agyFaults.commandRetried, { allow: "all" });
    assert.deepEqual([result.status, lastStates(events)], ["success", ["failed", "completed"]]);
  });

  test("a repeated system notice is ordinary text", async () => {
    const { result } = await play(agyFaults.systemMessage);
    assert.deepEqual([result.status, result.text], ["success", agyFaults.systemMessage.steps]);
  });

  test("a task that starts with /logout does not sign the user out", async () => {
    const { home, result } = await play({ steps: { echo: "prompt" } }, { prompt: "/logout" }, "oauth-personal");
    assert.match(result.text, /\/logout$/);
    assert.ok(existsSync(join(home, ".gemini", "antigravity-acp", "acp_token.json")));
  });

  test("two prompts at once do not overlap", async () => {
    const { agent, options, server } = setUp({ version: "1.5.0", steps: [{ gate: "go" }, { echo: "prompt" }] });
    const session = await openSession(agent, options);
    const results = Promise.all(["one", "two"].map((prompt) => session.run({ prompt })));
    await eventually(() => server.prompts().length > 0);
    server.open("go");
    assert.deepEqual(
      (await results).map(({ text }) => text),
      ["one", "two"],
    );
    await session.close();
  });
});
