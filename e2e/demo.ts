// The real Gemini CLI fixes a file through the `subagent` command. The model is scripted, so no account is needed.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { subagent } from "../test/support/sandbox.js";
import { realAgent, writeFiles } from "./support/real-agent.js";

const BUGGY = "numbers.length - 1";
const FIXED = "numbers.length";
const PROJECT = {
  "average.mjs": `export function average(numbers) {
  return numbers.reduce((sum, n) => sum + n, 0) / (${BUGGY});
}
`,
  "check.mjs": `import { average } from "./average.mjs";

const result = average([2, 4, 6]);
console.log(\`average([2, 4, 6]) = \${result}: \${result === 4 ? "right" : "WRONG"}\`);
process.exitCode = result === 4 ? 0 : 1;
`,
};

const agent = await realAgent("gemini", (tools, cwd) => {
  const file_path = join(cwd, "average.mjs");
  const change = { file_path, instruction: "Divide by the count.", old_string: `(${BUGGY})`, new_string: FIXED };
  return {
    fix: [
      tools.read(file_path),
      { tool: "replace", input: change },
      tools.shell("node check.mjs"),
      tools.shell("git push"),
      { text: "average() divided by one less than the count. It is fixed and checked; I may not push.", delayMs: 40 },
    ],
  };
});

async function showProject(heading: string) {
  const check = await execa(process.execPath, ["check.mjs"], { cwd: agent.cwd, reject: false });
  const source = readFileSync(join(agent.cwd, "average.mjs"), "utf8");
  console.log(`\n--- ${heading}\n${source}\n$ node check.mjs\n${check.stdout}`);
  return check.exitCode === 0;
}

try {
  console.log(`The agent is the real Gemini CLI, working in a scratch project.
The model is SCRIPTED: a local server plays fixed replies, so this needs no account and no network.
The script also tries \`git push\`, which the command below does not allow.`);
  writeFiles(agent.cwd, PROJECT);
  await showProject("Before");

  const args = ["run", "gemini", "--allow", "edit", "--allow-command", "node check.mjs", "Fix average.mjs [[fix]]"];
  console.log(`\n$ subagent ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  const { exitCode } = await subagent(args, { ...agent.request, stdout: "inherit", stderr: "inherit" });

  const fixed = await showProject("After");
  console.log(`\nWith a real model, on Google Antigravity:
  subagent install agy && subagent login agy
  subagent run agy --allow edit "Fix average.mjs"`);
  process.exitCode = exitCode === 0 && fixed ? 0 : 1;
} finally {
  await agent.close();
}
