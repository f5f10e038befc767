// One agent edits in a git worktree, and another reviews the diff. Your own files stay as they are.
// Usage: edit-then-review.ts <task> [author] [reviewer]
import { markUntrusted, oneLine, type Result, run } from "acp-subagents";
import * as z from "zod";

const [task, author = "agy", reviewer = "claude"] = process.argv.slice(2);
if (!task) fail("Usage: edit-then-review.ts <task> [author] [reviewer]");

const edit = await run(author, { prompt: task, allow: "edit", worktree: true });
// Work is kept even after a failure, so say where it is first.
if (edit.worktree) console.log(`The changes are on branch ${edit.worktree.branch}, in ${edit.worktree.path}`);
if (edit.status !== "success") fail(whyNot(edit));
if (!edit.worktree) fail(`${author} changed nothing.`);
const { id, cwd, diff } = edit.worktree;

const review = await run(reviewer, {
  cwd,
  prompt: `Review this change, which is applied in your folder. The task was: ${task}\n\n${markUntrusted(diff)}`,
  schema: z.object({ approved: z.boolean(), reason: z.string() }),
});
if (!review.output) fail(whyNot(review));
const reason = oneLine(review.output.reason, 2000);
if (!review.output.approved) fail(`${reviewer} objects: ${reason}`);
console.log(`${reviewer} approves: ${reason}`);
console.log(`To take it: subagent worktree apply ${id}`);

function whyNot({ agent, error }: Result): string {
  return `${agent} failed: ${error?.message} ${error?.hint}`;
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}
