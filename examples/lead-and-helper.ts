// A lead agent gets two tools of ours: it can ask the person at the terminal, and it can start a subagent of its own.
import { createInterface } from "node:readline";
import { createPool, oneLine, reportResult, run } from "acp-subagents";
import { z } from "zod";

const [task = "Find the slowest test, and say why it is slow.", lead = "agy", helper = "claude"] =
  process.argv.slice(2);
const terminal = createInterface({ input: process.stdin });
const replies = terminal[Symbol.asyncIterator]();
// However many helpers the lead starts, they share these limits.
const helpers = createPool({ concurrency: 2, budget: { toolCalls: 200 } });

const result = await run(lead, {
  prompt: task,
  instructions: "You lead. Hand research to a helper, and ask the user only what the code cannot tell you.",
  tools: {
    ask_person: {
      description: "Asks the user one question, and returns their answer.",
      input: z.object({ question: z.string() }),
      async run({ question }) {
        console.error(`${lead} asks: ${oneLine(question, 1000)}`);
        return (await replies.next()).value ?? "Nobody is there. Decide for yourself.";
      },
    },
    start_helper: {
      description: "Has another agent read the repository and report on one question.",
      input: z.object({ prompt: z.string() }),
      run: async ({ prompt }, { signal }) => reportResult(await helpers.run(helper, { prompt, signal })),
    },
  },
});
terminal.close();
await helpers.close();

if (result.error) {
  console.error(result.error.message, result.error.hint);
  process.exitCode = 1;
} else console.log(result.answer);
