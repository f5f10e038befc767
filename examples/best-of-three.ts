// Three agents try the same task. A judge picks among those that pass the tests, and only that one lands.
// Usage: best-of-three.ts <task> [agent] [agent] [agent]
import { markUntrusted, oneLine, openWorktree, run } from "acp-subagents";
import * as z from "zod";

const [task, judge = "claude", second = "agy", third = "codex"] = process.argv.slice(2);
if (!task) throw new Error("Usage: best-of-three.ts <task> [agent] [agent] [agent]");

const request = { prompt: task, allow: "workspace", worktree: true, check: "npm test" } as const;
const tries = await Promise.all([judge, second, third].map((agent) => run(agent, request)));
for (const { agent, error } of tries) if (error) console.log(`${agent} is out: ${oneLine(error.message)}`);
const passed = tries.flatMap(({ status, worktree }) => (status === "success" && worktree ? worktree : []));
if (passed.length === 0) throw new Error("No change passed the tests. See `subagent worktree list`.");

const changes = passed.map(({ id, diff }) => `Change ${id}:\n${markUntrusted(diff)}`);
const { output, error } = await run(judge, {
  prompt: `Which change does this task best? The task was: ${task}\n\n${changes.join("\n\n")}`,
  schema: z.object({ winner: z.enum(passed.map(({ id }) => id)), reason: z.string() }),
});
if (!output) throw new Error(`The judge failed: ${error?.message}`);

// A conflict throws here, and then all three are kept.
const { changedFiles } = await (await openWorktree(output.winner)).apply();
console.log(`Applied ${output.winner} to ${changedFiles.length} file(s): ${oneLine(output.reason, 2000)}`);
for (const { worktree } of tries) {
  const discarded = worktree && (await (await openWorktree(worktree)).discard());
  if (discarded?.notice) console.log(discarded.notice);
}
