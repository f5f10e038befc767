// From a task to a landed change, on real agents, in a monorepo of npm workspaces.
import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { run } from "../dist/index.js";
import { runExample } from "../test/examples/run-example.js";
import { read, repository } from "../test/worktree/repository.js";
import { agentFor, assertSuccess } from "./support/each-agent.js";
import { realAgent, writeFiles } from "./support/real-agent.js";

const json = JSON.stringify;
const DONE = { text: "Done." };
/** Where each wrong constant lies. The first two share a file. */
const FILES = {
  tax: "money/index.js",
  fee: "money/index.js",
  limit: "money/limit.js",
  size: "cart/size.js",
  days: "cart/days.js",
};
const NAMES = Object.keys(FILES);
const testOf = (name) => `packages/shop/${name}.test.js`;
const setTo = (name, value) => `sed -i 's/${name} = .*/${name} = ${value};/' packages/${FILES[name]}`;

/** The tests reach the code through the workspaces' links, and need an installed package too. */
function monorepo(cwd) {
  const files = {
    ".gitignore": "node_modules\n",
    "package.json": json({
      private: true,
      workspaces: ["packages/*"],
      scripts: { test: `node --test ${testOf("tax")}` },
    }),
    ...Object.fromEntries(
      ["money", "cart", "shop"].map((name) => [`packages/${name}/package.json`, json({ name: `@shop/${name}` })]),
    ),
    // The example writes the prompts, so the marker reaches each model through its instructions.
    ...Object.fromEntries(["GEMINI.md", "CLAUDE.md", "AGENTS.md"].map((name) => [name, "[[work]]\n"])),
  };
  for (const [name, file] of Object.entries(FILES)) {
    files[`packages/${file}`] = `${files[`packages/${file}`] ?? ""}// The ${name}.\nexports.${name} = 0;\n\n`;
    files[testOf(name)] = `require("node:assert").equal(require("@shop/${file}").${name}, require("answer"));\n`;
  }
  const repo = repository(files, cwd);
  execSync("npm install --offline --no-audit --no-package-lock", { cwd, stdio: "pipe" });
  repo.write({ "node_modules/answer/index.js": "module.exports = 42;\n" });
  return repo;
}

/** Gemini CLI, Claude and Codex in one project and environment. `work` gives a model's next step. */
async function threeVendors(t, work) {
  const agents = await Promise.all(
    (["codex", "claude", "gemini"] as const).map((name) =>
      realAgent(name, (tools) => ({ work: [({ body, results }) => work(name, tools, json(body), results.length)] })),
    ),
  );
  for (const { close } of agents) t.after(close);
  const [codex, , { cwd }] = agents;
  const env = Object.assign({ CODEX_HOME: join(codex.home, ".codex") }, ...agents.map((agent) => agent.env));
  return { agents, cwd, env: { ...env, NODE_TEST_CONTEXT: undefined } };
}

test("five fixes at once, two in one file, each fail their first check and all land", async (t) => {
  const { agents, cwd, env } = await threeVendors(t, (_, tools, seen, step) => {
    const name = /Make packages\/shop\/(\w+)/.exec(seen)?.[1];
    if (step === 0) return tools.shell(setTo(name, 41));
    return step === 1 && seen.includes("41 == 42") ? tools.shell(setTo(name, 42)) : DONE;
  });
  const repo = monorepo(cwd);
  const { stdout, stderr, exitCode } = await runExample("fix-tests", ["gemini,claude,codex", ...NAMES.map(testOf)], {
    cwd,
    env,
  });
  assert.deepEqual([exitCode, stdout.match(/fixed by/g)?.length], [0, 5], stdout + stderr);
  for (const name of NAMES) execFileSync(process.execPath, [testOf(name)], { cwd });
  assert.deepEqual(
    [repo.git("diff", "--name-only").split("\n").length, repo.branches(), repo.worktreeCount()],
    [4, ["main"], 1],
  );
  for (const { model } of agents) assert.match(json(model.requests), /The task is not done yet/);
});

test("the best of three lands, and the losers are discarded", async (t) => {
  const values = { claude: "40 + 2", gemini: "42", codex: "41" };
  const { cwd, env } = await threeVendors(t, (name, tools, seen, step) => {
    const winner = /Change (\w+):(?:(?!Change \w+:).)*tax = 42;/.exec(seen)?.[1];
    if (winner) return { text: json({ winner, reason: "It is the plainest." }) };
    return step === 0 ? tools.shell(setTo("tax", values[name])) : DONE;
  });
  const repo = monorepo(cwd);
  const { stdout, stderr } = await runExample("best-of-three", ["Fix the tax", "claude", "gemini", "codex"], {
    cwd,
    env,
  });
  assert.match(
    stdout,
    /^codex is out: The check "npm test".*\nApplied \w+ to 1 file\(s\): It is the plainest\./,
    stdout + stderr,
  );
  assert.match(read(cwd, "packages/money/index.js"), /tax = 42;/);
  assert.deepEqual(
    [stdout.match(/To get that back/g)?.length, repo.branches(), repo.worktreeCount()],
    [2, ["main"], 1],
  );
});

test("real Copilot mends what its check reports, and git's reading commands work there", async (t) => {
  const agent = await agentFor(t, "copilot", (tools) => ({
    mend: [
      ({ body }) => (json(body).includes("0 == 42") ? tools.shell(`${setTo("tax", 42)} && git diff --stat`) : DONE),
      DONE,
    ],
  }));
  monorepo(agent.cwd);
  const request = { prompt: "[[mend]]", allow: "workspace", check: `node ${testOf("tax")}`, apply: true } as const;
  const result = await run("copilot", { ...agent.request, ...request });
  assertSuccess(result);
  assert.deepEqual(result.changedFiles, [join(agent.cwd, "packages/money/index.js")]);
  assert.match(json(agent.lastCall("mend")?.results), /1 file changed/);
});

test("the trust that a repository has in Gemini CLI follows into its worktree", async (t) => {
  const agent = await agentFor(t, "gemini", () => ({ hi: [DONE] }));
  const settings = json({ context: { fileName: "RULES.md" } });
  repository({ ".gemini/settings.json": settings, "RULES.md": "Mind the gap." }, agent.cwd);
  for (const level of ["DO_NOT_TRUST", "TRUST_FOLDER"]) {
    writeFiles(agent.home, {
      ".gemini/trustedFolders.json": json({ [join(agent.cwd, "..")]: "TRUST_FOLDER", [agent.cwd]: level }),
    });
    assertSuccess(await run("gemini", { ...agent.request, prompt: "[[hi]]", worktree: true }));
    assert.equal(json(agent.lastCall("hi")?.body).includes("Mind the gap."), level === "TRUST_FOLDER");
  }
});
