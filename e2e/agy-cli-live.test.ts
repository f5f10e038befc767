// The real Antigravity CLI, with the developer's own sign-in. It spends quota.
import assert from "node:assert/strict";
import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agyCli, run } from "../dist/index.js";
import { OUTER_ENV, sandbox } from "../test/support/sandbox.js";

const skip = !OUTER_ENV.PI_ACP_AGY_E2E && "set PI_ACP_AGY_E2E=1 to use your installed, signed-in agy";

for (const [route, agent] of [
  ["the route for its version", agyCli()],
  ["the bridge", agyCli({ bridge: true })],
] as const) {
  test(`agy is denied an edit, resumes, makes it and runs a command in the project, by ${route}`, {
    skip,
  }, async (t) => {
    const { cwd } = sandbox();
    const found = await Promise.resolve(agent.locate({ cwd, env: OUTER_ENV })).catch(() => undefined);
    if (!found) return t.skip("agy is not installed");
    const where = { cwd, env: OUTER_ENV, model: "flash low", timeoutMs: 240_000 };
    const copy = join(cwd, "copy.txt");
    writeFileSync(join(cwd, "word.txt"), "marmalade");

    const prompt =
      "Read word.txt and, with your file tool, write its content to copy.txt. If that is denied, say so and stop.";
    const denied = await run(agent, { ...where, prompt });
    assert.ok(denied.denials.length > 0 && !existsSync(copy), JSON.stringify(denied));

    const resume = denied.sessionId;
    const granted = await run(agent, { ...where, resume, allow: "edit", prompt: "You may now. Write that file." });
    assert.equal(granted.status, "success", JSON.stringify(granted));
    assert.equal(readFileSync(copy, "utf8").trim(), "marmalade");
    assert.deepEqual(
      granted.changedFiles.map((file) => realpathSync(file)),
      [copy],
    );

    const ran = await run(agent, {
      ...where,
      allow: { commands: ["pwd"] },
      prompt: "Run exactly `pwd` and give its output.",
    });
    assert.deepEqual([ran.acted, ran.answer.includes(cwd)], [true, true], JSON.stringify(ran));
  });
}
