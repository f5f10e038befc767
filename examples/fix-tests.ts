// Gives each failing test to an agent of its own, and lands every fix that makes its test pass.
// Usage: fix-tests.ts <agent,agent,...> <test file>...
import { createPool } from "acp-subagents";

const [names = "", ...tests] = process.argv.slice(2);
const agents = names.split(",");
if (tests.length === 0) throw new Error("Usage: fix-tests.ts <agent,agent,...> <test file>...");

const pool = createPool({ concurrency: 5 });
const fix = async (test: string, index: number): Promise<void> => {
  const { agent, error, worktree } = await pool.run(agents[index % agents.length] as string, {
    prompt: `Make ${test} pass. Change the code, and not the test.`,
    allow: "workspace",
    env: { TEST_FILE: test },
    check: 'node --test "$TEST_FILE"',
    apply: true,
  });
  console.log(error ? `${test}: ${agent} failed: ${error.message}` : `${test}: fixed by ${agent}`);
  if (error && worktree) console.log(`  Its work is kept: subagent worktree diff ${worktree.id}`);
  if (error) process.exitCode = 1;
};
await Promise.all(tests.map(fix));
await pool.close();
