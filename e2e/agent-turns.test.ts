import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { listModels, openSession, run, start } from "../dist/index.js";
import { eventsOf, eventually, subagent } from "../test/support/sandbox.js";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";
import { processesWithHome } from "./support/real-agent.js";

const HELLO = { hello: [{ text: "Hello from the script." }] };
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

describeEachAgent((name, traits) => {
  it("streams text, and counts each turn's tokens apart", async (t) => {
    const agent = await agentFor(t, name, () => ({ hello: [{ ...HELLO.hello[0], tokens: 1000 }] }));
    const session = await openSession(name, agent.request);
    try {
      assert.notDeepEqual(await processesWithHome(agent.home), []);
      for (const _ of ["first", "second"]) {
        const turn = session.start({ prompt: "[[hello]]" });
        const chunks = (await eventsOf(turn)).flatMap((event) => (event.type === "message" ? event.text : []));
        const result = await turn.wait();
        assertSuccess(result);
        assert.ok(chunks.length > 1);
        assert.deepEqual([chunks.join(""), result.text], ["Hello from the script.", "Hello from the script."]);
        assert.equal(result.usage === undefined, traits.usage === "none");
        if (!result.usage) continue;
        const { inputTokens, outputTokens } = result.usage;
        // Claude also counts its calls for a title.
        const sideCalls = name === "claude" ? outputTokens / 5 - 1 : 0;
        assert.deepEqual([inputTokens, outputTokens], [1000 + 10 * sideCalls, 5 + 5 * sideCalls]);
      }
    } finally {
      await session.close();
    }
  });

  it("counts all of a turn's model calls, or gives no figure", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({
      work: [
        { ...tools.shell("true"), tokens: 1000 },
        { text: "Done.", tokens: 2000 },
      ],
    }));
    const { usage } = await run(name, { ...agent.request, prompt: "[[work]]", allow: "all" });
    assert.ok(traits.usage === "turn" ? usage.inputTokens >= 3000 : usage === undefined, JSON.stringify(usage));
  });

  it("resumes in a second process with the history, and does not repeat it", async (t) => {
    const agent = await agentFor(t, name, () => ({ ...HELLO, again: [{ text: "Still here." }] }));
    const first = await run(name, { ...agent.request, prompt: "The password is swordfish. [[hello]]" });
    assertSuccess(first);
    const second = await run(name, { ...agent.request, prompt: "[[again]]", resume: first.sessionId });
    assertSuccess(second);
    assert.deepEqual([second.text, second.sessionId], ["Still here.", first.sessionId]);
    assert.match(JSON.stringify(agent.lastCall("again")?.body), /swordfish.*Hello from the script/);

    const unknown = await run(name, { ...agent.request, prompt: "Hi", resume: "00000000-0000-4000-8000-000000000000" });
    assert.equal(unknown.error?.code, "resume_failed");
  });

  it("cancels in mid-stream, keeps the text and hangs up on the model", async (t) => {
    const agent = await agentFor(t, name, () => ({ slow: [{ text: "tick ".repeat(600), delayMs: 100 }] }));
    const turn = start(name, { ...agent.request, prompt: "[[slow]]" });
    for await (const event of turn.events) if (event.type === "message") void turn.cancel();
    const result = await turn.wait();
    assert.equal(result.status, "cancelled");
    assert.match(result.text, /^(tick ?)+$/);
    await eventually(() => agent.lastCall("slow")?.aborted);
  });

  it("reports the model's errors as errors, and an answer that quotes one as a success", async (t) => {
    const headers = { "retry-after": "0", "retry-after-ms": "10" };
    const quote = "The log ends with:\nError: Failed to get response from the AI model; last status: 429";
    const agent = await agentFor(
      t,
      name,
      () => ({
        e429: [{ status: 429, headers }],
        e500: [{ status: 500, headers }],
        e401: [{ status: 401, headers }],
        quote: [{ text: quote }],
      }),
      { retries: false },
    );
    const session = await openSession(name, agent.request);
    try {
      const expected = { e429: ["quota", true], e500: ["model_error", true], e401: ["auth_required", false] };
      // Qwen Code tries a 500 again for over a minute, whatever its settings say.
      if (name === "qwen") delete expected.e500;
      for (const [script, [code, retryable]] of Object.entries(expected)) {
        const { status, error } = await session.run({ prompt: `[[${script}]]` });
        assert.deepEqual([status, error?.code, error?.retryable], ["error", code, retryable], JSON.stringify(error));
      }
      const quoted = await session.run({ prompt: "[[quote]]" });
      assertSuccess(quoted);
      assert.equal(quoted.answer, quote);
    } finally {
      await session.close();
    }
  });

  // With a provider of its own Copilot needs no sign-in, and without one it needs GitHub.
  it("says how to sign in when it is signed out", { skip: name === "copilot" && "needs GitHub" }, async (t) => {
    // These two call the model with no key.
    const scripts = name === "opencode" || name === "goose" ? { hello: [{ status: 401 }] } : HELLO;
    const agent = await agentFor(t, name, () => scripts, { signedIn: false });
    const { exitCode, stderr } = await subagent(["run", name, "[[hello]]"], agent.request);
    assert.equal(exitCode, 3, stderr);
    assert.match(stderr, new RegExp(`Run \`${name}`));
  });

  it("uses the model and the effort that were asked for, and changes no setting for that", async (t) => {
    const agent = await agentFor(t, name, () => HELLO);
    const { alias, sent = /./, effortOf } = traits.model ?? {};
    const before = agent.settings();
    assertSuccess(await run(name, { ...agent.request, prompt: "[[hello]]", model: alias, effort: "low" }));
    assert.match(String(agent.lastCall("hello")?.model), sent);
    if (effortOf) assert.equal(effortOf(agent.lastCall("hello")?.body), "low");
    assertSuccess(await run(name, { ...agent.request, prompt: "[[hello]]", model: alias, sandbox: false }));
    assert.deepEqual(agent.settings(), before);
    // With a provider of its own, Copilot lists no models.
    if (name === "copilot") return;

    const [offered] = await listModels(name, agent.request);
    const { error } = await run(name, { ...agent.request, prompt: "[[hello]]", model: "no-such-model" });
    assert.equal(error?.code, "unknown_model");
    assert.ok(error.hint.includes(offered.id));
  });

  it("gets an attached text file and an image to the model", async (t) => {
    const agent = await agentFor(t, name, () => HELLO);
    writeFileSync(join(agent.cwd, "notes.txt"), "The kettle is on.");
    const attachments = ["notes.txt", { name: "dot.png", mimeType: "image/png", data: Buffer.from(PIXEL, "base64") }];
    if (!traits.takesImages) {
      const { error } = await run(name, { ...agent.request, prompt: "[[hello]]", attachments });
      assert.match(error.message, /dot\.png/);
      writeFileSync(join(agent.cwd, "dot.png"), PIXEL, "base64");
      attachments[1] = "dot.png";
    }
    assertSuccess(await run(name, { ...agent.request, prompt: "[[hello]]", attachments }));
    const sent = JSON.stringify(agent.lastCall("hello")?.body);
    assert.ok(sent.includes("The kettle is on."), "the text");
    assert.equal(sent.includes(PIXEL.slice(0, 16)), traits.takesImages, "the image");
    assert.ok(traits.takesImages || sent.includes("/dot.png"), "the image's path");
  });

  it("edits a file through the command", async (t) => {
    const agent = await agentFor(t, name, (tools, cwd) => ({
      write: [tools.write(join(cwd, "note.txt"), "hello\n"), { text: "Written." }],
    }));
    const { exitCode, stdout, stderr } = await subagent(["run", name, "--allow", "edit", "[[write]]"], agent.request);
    assert.deepEqual([exitCode, stdout], [0, "Written."], stderr);
    assert.equal(readFileSync(join(agent.cwd, "note.txt"), "utf8").trim(), "hello");
  });
});
