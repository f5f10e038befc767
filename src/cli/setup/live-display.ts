import { type AgentRef, checkLive, type LiveCheck, type LiveOptions, oneLine } from "../../index.js";
import { EXIT, exitCodeFor } from "../exit.js";
import { withFlags } from "../flag-hints.js";
import { stdout } from "../output.js";
import { say } from "./say.js";

/** Prints each verdict as it comes, or the report as JSON. Resolves with the exit code. */
export async function checkLiveAndShow(agent: AgentRef, options: LiveOptions, json = false): Promise<number> {
  say("This plays seven short turns on the agent's real model, in a scratch project. It spends your quota.");
  const show = ({ name, verdict, detail }: LiveCheck): void =>
    void stdout.write(`${verdict.padEnd(9)}${name.padEnd(16)}${withFlags(oneLine(detail, 1000))}\n`);
  const report = await checkLive(agent, { ...options, onCheck: json ? undefined : show });
  if (json) stdout.write(`${JSON.stringify(report)}\n`);
  if (report.recording)
    say(`For a bug report, attach ${report.recording}. Keys and e-mail addresses are left out of it.`);
  if (report.error) return exitCodeFor(report.error);
  return report.checks.some(({ verdict }) => verdict === "fail") ? EXIT.failed : EXIT.success;
}
