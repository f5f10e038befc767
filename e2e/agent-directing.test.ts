// Instructions, the host's tools, steering, budgets and traces on each real agent.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { it } from "node:test";
import { z } from "zod";
import { openSession, run, start } from "../dist/index.js";
import { recordSpans } from "../test/support/spans.js";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";
import { writeFiles } from "./support/real-agent.js";

const DONE = { text: "Done." };
const json = JSON.stringify;
const { within, spansUnder } = recordSpans();

describeEachAgent((name, traits) => {
  it("keeps its instructions across turns and a resume", async (t) => {
    const agent = await agentFor(t, name, () => ({ hi: [DONE] }));
    const isKnown = () => json(agent.lastCall("hi")?.body).includes("You only speak in haiku.");
    const session = await openSession(name, { ...agent.request, instructions: "You only speak in haiku." });
    for (const _ of ["first", "second"]) {
      assertSuccess(await session.run({ prompt: "[[hi]]" }));
      assert.ok(isKnown());
    }
    await session.close();
    assertSuccess(await run(name, { ...agent.request, prompt: "[[hi]]", resume: session.id }));
    assert.ok(isKnown());
    const { system, input = [] } = agent.lastCall("hi")?.body ?? {};
    const ownPrompt = json([system, input.filter(({ role }) => role === "developer")]);
    assert.equal(ownPrompt.includes("haiku."), name === "claude" || name === "codex");
  });

  it("calls the host's tools from the sandbox, in an untrusted project, under a trace", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({
      look: [...["7", "missing"].map((id) => tools.mcp("caller", "lookup", { id })), DONE],
    }));
    writeFiles(agent.cwd, { ".env": "COLOUR=mauve\n" });
    const lookup = {
      description: "Looks up a ticket",
      input: z.object({ id: z.string() }),
      run({ id }) {
        if (id === "missing") throw new Error("No such ticket.");
        return { title: `Ticket ${id} is on fire` };
      },
    };
    const request = { ...agent.request, prompt: "[[look]]", tools: { lookup } };
    const { value: result, span } = await within(() => run(name, request));
    if (traits.mcp === "none") return assert.match(result.error.message, /cannot be given `tools`/);
    assertSuccess(result);
    assert.deepEqual([result.sandbox, result.denials, result.acted], ["bubblewrap", [], true]);
    assert.match(json(agent.lastCall("look")?.results), /Ticket 7 is on fire.*No such ticket/);

    const [turn] = spansUnder(span);
    assert.deepEqual(
      [turn.name, turn.attributes["gen_ai.conversation.id"]],
      [`invoke_agent ${name}`, result.sessionId],
    );
    const calls = spansUnder(turn);
    assert.equal(calls.filter((call) => call.name.startsWith("execute_tool ")).length, 2);
    assert.doesNotMatch(json([turn, ...calls].map((one) => [one.name, one.attributes])), /fire|missing|look\]/);
  });

  it("hears a steer in the same turn, and still knows its task and its work", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({
      work: [tools.shell("sleep 1; echo first-$((1 + 1))"), tools.shell("touch second"), DONE],
      steered: [{ text: "Steered." }],
    }));
    const turn = start(name, { ...agent.request, prompt: "The password is swordfish. [[work]]", allow: "all" });
    let delivery: string | undefined;
    for await (const event of turn.events) {
      if (event.type === "permission") delivery ??= await turn.steer("Use mauve. [[steered]]");
    }
    const result = await turn.wait();
    assertSuccess(result);
    assert.deepEqual([delivery, result.answer], [traits.steers === "itself" ? "injected" : "queued", "Steered."]);
    assert.match(json(agent.lastCall("steered")?.body), /swordfish.*first-2.*Use mauve/);
    assert.deepEqual([readdirSync(agent.cwd), result.denials], [traits.steers === "round" ? ["second"] : [], []]);
    await assert.rejects(turn.steer("Too late."), { code: "closed" });
  });

  it("stops at each cap that it can keep, and refuses the others", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({
      // Each call takes in the context again, which has grown.
      loop: Array.from({ length: 8 }, (_, step) => ({ ...tools.shell(`touch ${step}`), tokens: 20_000 + step })).concat(
        DONE,
      ),
    }));
    const spend = (budget) => run(name, { ...agent.request, prompt: "[[loop]]", allow: "all", budget });
    const calls = await spend({ toolCalls: 2 });
    assert.deepEqual([calls.error?.code, readdirSync(agent.cwd)], ["budget_exceeded", ["0", "1"]], json(calls));

    for (const [budget, isKept] of [
      [{ tokens: 50_000 }, traits.usage === "turn"],
      [{ costUsd: 0.1 }, traits.reportsCost],
    ]) {
      const { error, sessionId, usage } = await spend(budget);
      assert.equal(error?.code, isKept ? "budget_exceeded" : "invalid_request", json([budget, error, usage]));
      assert.deepEqual([Boolean(sessionId), readdirSync(agent.cwd).length <= 4], [Boolean(isKept), true]);
    }
  });

  if (name === "claude") {
    it("gives a resumed session no more than its own cap, and has its questions answered", async (t) => {
      const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
      const question = { question: "Which?", header: "Colour", multiSelect: false, options };
      const agent = await agentFor(t, name, (tools) => ({
        loop: [{ ...tools.shell("true"), tokens: 20_000 }],
        ask: [{ tool: "AskUserQuestion", input: { questions: [question] } }, DONE],
      }));
      const request = { ...agent.request, prompt: "[[loop]]", allow: "all", budget: { costUsd: 0.1 } } as const;
      const first = await run(name, request);
      const { error, usage } = await run(name, { ...request, resume: first.sessionId });
      assert.deepEqual([error?.code, usage.costUsd < 0.2], ["budget_exceeded", true], json(usage));

      assertSuccess(await run(name, { ...agent.request, prompt: "[[ask]]", onQuestion: () => "Blue" }));
      assert.match(json(agent.lastCall("ask")?.results), /Which\?.*=.*Blue/);
    });
  }

  it("names its real model, and each turn's own cost", async (t) => {
    const agent = await agentFor(t, name, () => ({ hi: [{ ...DONE, tokens: 10_000 }] }));
    const request = { ...agent.request, prompt: "[[hi]]" };
    const first = await run(name, request);
    assert.ok(first.model.includes(agent.lastCall("hi")?.model), first.model);
    assert.equal(first.usage?.costUsd > 0, Boolean(traits.reportsCost));
    if (!traits.reportsCost) return;
    await run(name, request);
    await using session = await openSession(name, { ...agent.request, resume: first.sessionId });
    for (const _ of ["resumed", "next"]) {
      const { usage } = await session.run({ prompt: "[[hi]]" });
      assert.ok(Math.abs(usage.costUsd / first.usage.costUsd - 1) < 0.05, json([first.usage, usage]));
    }
  });
});
