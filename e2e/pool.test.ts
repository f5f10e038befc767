import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createPool } from "../dist/index.js";
import { sandbox } from "../test/support/sandbox.js";
import { repository } from "../test/worktree/repository.js";
import { REAL_AGENTS, realAgent } from "./support/real-agent.js";

const worktrees = sandbox().root;
process.env.SUBAGENT_WORKTREES = worktrees;

/** The model learns its folder as a real one does, from what the agent tells it. */
const folderIn = ({ body }) => new RegExp(`${worktrees}/project-\\w+`).exec(JSON.stringify(body))?.[0] ?? assert.fail();

test("eight tasks over two vendors edit the same file, each in a worktree of its own", async (t) => {
  const repo = repository({ "notes.txt": "committed\n" });
  repo.write({ "notes.txt": "uncommitted\n" });
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
  const scripts = (tools) =>
    Object.fromEntries(
      numbers.map((n) => [
        `task-${n}`,
        [
          (request) => tools.write(join(folderIn(request), "owner.txt"), `task ${n}\n`),
          tools.shell("cp notes.txt seen.txt"),
          { text: `{"task": ${n}}` },
        ],
      ]),
    );
  const vendors = await Promise.all([realAgent("gemini", scripts), realAgent("claude", scripts)]);
  const pool = createPool({ concurrency: 4, perAgent: { gemini: 2 } });
  t.after(() => Promise.all([pool.close(), ...vendors.map((vendor) => vendor.close())]));

  const allow = { level: "edit" as const, commands: ["cp notes.txt seen.txt"] };
  const schema = { type: "object", properties: { task: { type: "integer" } }, required: ["task"] };
  const results = await Promise.all(
    numbers.map((n) => {
      const { name, env } = vendors[n % 2];
      return pool.run(name, { prompt: `[[task-${n}]]`, cwd: repo.cwd, env, allow, schema, worktree: true });
    }),
  );

  for (const [n, result] of results.entries()) {
    const { agent, error, output, denials, worktree } = result;
    assert.deepEqual([agent, error, output, denials], [vendors[n % 2].name, undefined, { task: n }, []]);
    const { path, branch, diff } = worktree ?? assert.fail();
    assert.deepEqual(result.changedFiles.toSorted(), [join(path, "owner.txt"), join(path, "seen.txt")]);
    assert.equal(repo.git("show", `${branch}:owner.txt`), `task ${n}`);
    assert.match(diff, /^\+uncommitted$/m);
  }
  assert.deepEqual([repo.worktreeCount(), repo.git("status", "--porcelain")], [9, " M notes.txt"]);
  assert.equal(
    pool.usage?.totalTokens,
    results.reduce((sum, result) => sum + (result.usage?.totalTokens ?? Number.NaN), 0),
  );
  repo.apply(results[5].worktree?.diff ?? "");
  assert.equal(readFileSync(join(repo.cwd, "owner.txt"), "utf8"), "task 5\n");
});

test("a spent quota at one vendor falls back to another", async (t) => {
  const gemini = await realAgent("gemini", () => ({ hi: [{ status: 429 }] }), { retries: false });
  const claude = await realAgent("claude", () => ({ hi: [{ text: "Hello." }] }));
  const pool = createPool();
  t.after(() => Promise.all([pool.close(), gemini.close(), claude.close()]));
  const fallback = [{ agent: "claude", env: claude.env }];
  const result = await pool.run("gemini", { ...gemini.request, prompt: "[[hi]]", fallback });
  assert.equal(result.answer, "Hello.");
  assert.deepEqual(
    result.attempts?.map(({ agent, error }) => [agent, error?.code]),
    [
      ["gemini", "quota"],
      ["claude", undefined],
    ],
  );
});

for (const name of REAL_AGENTS) {
  test(`${name}: no grant or history passes from one warm task to the next`, async (t) => {
    const agent = await realAgent(name, (tools, cwd) => ({
      first: [tools.write(join(cwd, "first.txt"), "x\n"), { text: "Done." }],
      second: [tools.write(join(cwd, "second.txt"), "x\n"), { text: "Done." }],
    }));
    const pool = createPool();
    t.after(() => Promise.all([pool.close(), agent.close()]));
    await pool.warm(name, agent.request);
    const first = await pool.run(name, { ...agent.request, prompt: "[[first]]", allow: "edit" });
    assert.deepEqual([first.answer, first.changedFiles], ["Done.", [join(agent.cwd, "first.txt")]]);
    await pool.warm(name, agent.request);
    const second = await pool.run(name, { ...agent.request, prompt: "[[second]]" });
    assert.deepEqual([second.changedFiles, second.denials.length], [[], 1]);
    assert.ok(!JSON.stringify(agent.lastCall("second")?.body).includes("[[first]]"));
  });
}
