// A real agent is the MCP host: its scripted model calls our tools, which run the other vendor's real agent.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { openSession, run } from "../dist/index.js";
import { CLI, eventually } from "../test/support/sandbox.js";
import { geminiAndClaude } from "./support/two-vendors.js";

for (const [host, worker] of [
  ["gemini", "claude"],
  ["claude", "gemini"],
]) {
  /** `steps` gets a function that makes a call of our tools. */
  async function setUp(t, flags, steps, workerScripts) {
    const agents = await geminiAndClaude(t, {
      [host]: (tools) => ({ lead: [...steps((tool, input) => tools.mcp("subagents", tool, input)), { text: "Led." }] }),
      [worker]: workerScripts,
    });
    const { cwd, env } = agents;
    // Gemini CLI starts servers only in a folder that it trusts.
    if (host === "gemini") env.GEMINI_CLI_TRUST_WORKSPACE = "true";
    const server = { name: "subagents", command: process.execPath, args: [CLI, "mcp", "--folder", cwd, ...flags], env };
    return {
      ...agents,
      request: { cwd, env, prompt: "[[lead]]", mcpServers: [server], allow: { mcpTools: ["subagents/*"] } },
      /** What the host showed its model for each call. */
      seen: () => agents[host].lastCall("lead").results.map((result) => JSON.stringify(result)),
    };
  }

  describe(`${host} as the MCP host, delegating to ${worker}`, () => {
    test("it lists, delegates an edit, resumes in the background and waits, but cannot pass the ceiling", async (t) => {
      const sessionIn = (result) => /Session id: \\"([^\\]+)\\"/.exec(JSON.stringify(result))[1];
      const { request, seen, cwd, ...agents } = await setUp(
        t,
        ["--allow", "edit", "--max-wait", "5m"],
        (call) => [
          call("list_agents", {}),
          call("delegate", { agent: worker, prompt: "[[write]]", allow: "edit" }),
          ({ results }) =>
            call("delegate", { agent: worker, prompt: "[[again]]", resume: sessionIn(results[1]), background: true }),
          call("wait", {}),
          call("delegate", { agent: worker, prompt: "[[write]]", cwd: ".." }),
        ],
        (tools, folder) => ({
          write: [tools.write(join(folder, "a.txt"), "new\n"), tools.shell("touch ran.txt"), { text: "Wrote it." }],
          again: [{ text: "Still here." }],
        }),
      );
      const result = await run(host, request);
      assert.equal(result.answer, "Led.", JSON.stringify(result));
      const [listed, edited, , waited, refused] = seen();
      assert.ok(listed.includes(`- ${worker}: ready`), listed);
      assert.match(edited, /Changed files.*a\.txt.*Denied.*<untrusted-\w+>\\nWrote it\.\\n<\/untrusted-/);
      assert.match(waited, /Still here\./);
      assert.match(JSON.stringify(agents[worker].lastCall("again").body), /Wrote it\./);
      assert.match(refused, /not an existing folder inside/);
      assert.deepEqual([readFileSync(join(cwd, "a.txt"), "utf8"), existsSync(join(cwd, "ran.txt"))], ["new\n", false]);
    });

    // Gemini CLI gives up on the call without telling the server.
    const passesCancelOn = host !== "gemini";
    test(`after a cancelled turn, ${passesCancelOn ? "the subagent is stopped" : "its model can stop the subagent"}`, async (t) => {
      const { request, seen, ...agents } = await setUp(
        t,
        ["--max-wait", "5m"],
        (call) => [
          ({ body }) =>
            JSON.stringify(body).includes("Stop it")
              ? call("list_agents", {})
              : call("delegate", { agent: worker, prompt: "[[slow]]" }),
          ({ results }) => call("stop", { id: /- run (\w+)/.exec(JSON.stringify(results[0]))?.[1] }),
        ],
        () => ({ slow: [{ text: "word ".repeat(2000), delayMs: 200 }] }),
      );
      // The session stays open, and our server with it, so that nothing else ends the subagent.
      const { prompt, ...options } = request;
      const session = await openSession(host, options);
      t.after(() => session.close());
      const turn = session.start({ prompt });
      await eventually(() => agents[worker].lastCall("slow"), 120_000);
      assert.equal((await turn.cancel()).status, "cancelled");
      if (!passesCancelOn) {
        await session.run({ prompt: "Stop it [[lead]]" });
        assert.match(seen()[1], /was cancelled/);
      }
      await eventually(() => agents[worker].lastCall("slow").aborted);
    });
  });
}
