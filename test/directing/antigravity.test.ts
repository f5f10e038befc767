// All five ways to direct a subagent, on the stand-ins for Antigravity's server and for `agy acp`.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { agy, agyCli, start } from "acp-subagents";
import { agyCommand, agyServer } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { recordSpans } from "../support/spans.js";

const { within, spansUnder } = recordSpans();

function onServer(script) {
  const [standIn, box] = [agyServer(script), sandbox()];
  const env = { ...box.env, ...standIn.signIn("gemini-api-key", join(box.home, ".gemini")) };
  return { standIn, agent: agy({ binary: standIn.binary }), where: { cwd: box.cwd, env } };
}

function onCommand(script) {
  const [standIn, { cwd, env }] = [agyCommand(script), sandbox()];
  return { standIn, agent: agyCli({ binary: standIn.binary }), where: { cwd, env } };
}

for (const [name, version, setUp] of [
  ["agy", "1.5.0", onServer],
  ["agy", "1.3.0", onServer],
  ["agy-cli", "1.5.14", onCommand],
] as const) {
  describe(`${name} ${version}`, { concurrency: 2 }, () => {
    function play(script) {
      const { standIn, agent, where } = setUp({ version, ...script });
      return { standIn, ...where, begin: (request) => start(agent, { prompt: "go", ...where, ...request }) };
    }

    it("keeps its instructions after a resume, in its own prompt where it can", async () => {
      const { begin } = play({ steps: [{ echo: "instructions" }, "|", { echo: "prompt" }] });
      const first = await begin({ instructions: "Be brief." }).wait();
      for (const { answer } of [first, await begin({ resume: first.sessionId }).wait()]) {
        assert.match(answer, version === "1.5.0" ? /^Be brief\.\|go$/ : /^none\|Follow.*Be brief\.\s+go$/s);
      }
    });

    it("calls a host's tool under a trace, and takes a steer as a further round", async () => {
      const turns = [[{ mcp: "caller/look_up", input: {} }, { echo: "toolOutput" }], { echo: "prompt" }];
      const { standIn, begin } = play({ turns });
      const { value, span } = await within(() => {
        const turn = begin({ tools: { look_up: { description: "Looks", run: () => turn.steer("Use mauve.") } } });
        return turn.wait();
      });
      assert.deepEqual([value.status, value.earlierMessages, value.denials], ["success", ["queued"], []]);
      assert.match(value.answer, /Use mauve\.$/);
      assert.deepEqual([spansUnder(spansUnder(span)[0]).length, standIn.received("session/cancel")], [1, []]);
    });

    it("stops at a cap on its tool calls, and is refused one on its cost", async () => {
      const { begin, cwd, standIn } = play({ steps: ["a", "b", "c"].map((file) => ({ run: `touch ${file}` })) });
      const refused = await begin({ budget: { costUsd: 1 } }).wait();
      assert.deepEqual([refused.error?.code, standIn.processes()], ["invalid_request", []]);
      const { error } = await begin({ allow: "workspace", budget: { toolCalls: 2 } }).wait();
      assert.deepEqual([error?.code, readdirSync(cwd)], ["budget_exceeded", ["a", "b"]]);
      await eventually(() => standIn.running().length === 0);
    });
  });
}
