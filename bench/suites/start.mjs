// What it costs before any work is done.
import { pathToFileURL } from "node:url";
import { everyClient, ISOLATED } from "../clients.mjs";
import { benchFile, CLI, compare, execute, timesAsFast } from "../measure.mjs";

const oneWord = (tasks) => everyClient("hi", 1, ({ taskMs }) => ({ ms: taskMs }), tasks);
await compare("Library: start an agent and get one word, as a host's first task", oneWord(1), { runs: 9 });
await compare("The same in a host that has run one before", oneWord(2), { goals: [timesAsFast(12, "acpx")], runs: 9 });

const node = (args, exitCode) => () => execute([process.execPath, ...args], { ...ISOLATED, exitCode });
const evaluate = (code) => node(["--input-type=module", "--eval", code]);
const loads = {
  'import "acp-subagents"': evaluate(`import "${pathToFileURL(benchFile("../dist/index.js"))}"`),
  "subagent --help": node([CLI, "--help"]),
  // It exits with 3 where no agent is ready.
  "subagent doctor": node([CLI, "doctor"], [0, 3]),
};
await compare("Start-up", { "bare Node": evaluate(""), ...loads }, { runs: 21 });
