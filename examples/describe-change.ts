// A commit message, a branch name and a pull request's text for the staged changes, as JSON that a script can use.
// Usage: describe-change.ts [agent]
import { execFileSync } from "node:child_process";
import { run } from "acp-subagents";
import * as z from "zod";

const [agent = "agy"] = process.argv.slice(2);
const diff = execFileSync("git", ["diff", "--staged", "--no-color"], { encoding: "utf8", maxBuffer: 64 << 20 });
if (!diff) {
  console.error("Nothing is staged. Run `git add` first.");
  process.exit(1);
}

// An answer that breaks one of these rules goes back to the agent with the reason.
const schema = z.object({
  commit: z.object({
    subject: z.string().min(1).max(72).describe("In the imperative"),
    body: z.string().describe("Why the change is made"),
  }),
  branch: z.string().regex(/^(feat|fix|docs|chore)\/[a-z0-9-]{1,50}$/),
  pullRequest: z.object({ title: z.string().min(1).max(100), body: z.string().describe("In Markdown") }),
});

const { output, error } = await run(agent, { prompt: `Describe this change.\n\n${diff}`, schema });
if (output) {
  console.log(JSON.stringify(output, null, 2));
} else {
  console.error(`${agent} failed: ${error?.message} ${error?.hint}`);
  process.exitCode = 1;
}
