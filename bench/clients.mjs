import { benchFile, reportOf, scratchFolder } from "./measure.mjs";

const home = scratchFolder();

/** Spawn options that keep every client away from the user's own settings and history. */
export const ISOLATED = { cwd: scratchFolder(), env: { PATH: process.env.PATH, HOME: home, USERPROFILE: home } };

/** One contender for each client. `figures` picks what to compare from the report of one-turn.mjs. */
export function everyClient(prompt, expectedEvents, figures, tasks = 1) {
  const contender = (name) => async () => {
    const report = await reportOf(benchFile("one-turn.mjs"), [name, prompt, String(tasks)], ISOLATED);
    // acp-factory loses the last update of a turn.
    const least = name === "acp-factory" ? expectedEvents - 1 : expectedEvents;
    if (report.events < least) throw new Error(`${name} saw ${report.events} of ${expectedEvents} events.`);
    return figures(report);
  };
  const names = ["acp-subagents", "floor", "sdk", "acp-factory", "acpx"];
  return Object.fromEntries(names.map((name) => [name, contender(name)]));
}
