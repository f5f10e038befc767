// What it costs before any work is done.
import { pathToFileURL } from "node:url";
import { everyClient, ISOLATED } from "../clients.mjs";
import { addsAtMost, benchFile, CLI, compare, execute, timesAsFast } from "../measure.mjs";

await compare(
  "Library: start an agent and get one word",
  everyClient("hi", 1, ({ taskMs }) => ({ ms: taskMs })),
  { goals: [timesAsFast(10, "acpx")], runs: 9 },
);

const node = (args, exitCode) => () => execute([process.execPath, ...args], { ...ISOLATED, exitCode });
const evaluate = (code) => node(["--input-type=module", "--eval", code]);
const loads = {
  'import "acp-subagents"': evaluate(`import "${pathToFileURL(benchFile("../dist/index.js"))}"`),
  "subagent --help": node([CLI, "--help"]),
  // It exits with 3 where no agent is ready.
  "subagent doctor": node([CLI, "doctor"], [0, 3]),
};
const baselines = { "bare Node": evaluate(""), "Node printing one line": evaluate('process.stdout.write("ok")') };
for (const [name, load] of Object.entries(loads)) {
  await compare(name, { [name]: load, ...baselines }, { goals: [addsAtMost(40, "bare Node")], runs: 41 });
}
