import { type Diagnosis, type DoctorOptions, doctor, oneLine } from "../../index.js";
import { columnsFor } from "../columns.js";
import { EXIT, exitCodeFor } from "../exit.js";
import { stdout } from "../output.js";

const MAX_LINE = 1000;

/** Prints the table or its JSON to stdout. Resolves with the exit code. */
export async function doctorAndShow(agent: string | undefined, options: DoctorOptions, json = false): Promise<number> {
  const found = await doctor(agent, options);
  stdout.write(json ? `${JSON.stringify(found)}\n` : table(found, options.deep));
  const named = agent === undefined ? undefined : found[0];
  if (named?.error) return exitCodeFor(named.error);
  return named?.state === "not_installed" || named?.state === "signed_out" ? EXIT.notReady : EXIT.success;
}

/** A row for each agent, and under it what was found and what to do. */
function table(found: Diagnosis[], deep = false): string {
  const cellsOf = ({ agent, state, version, modelCount, source }: Diagnosis): string[] =>
    [agent, state.replace("_", " "), version, ...(deep ? [modelCount] : []), source].map((cell) =>
      oneLine(String(cell ?? "-"), MAX_LINE),
    );
  const heading = ["AGENT", "STATE", "VERSION", ...(deep ? ["MODELS"] : []), "FROM"];
  const line = columnsFor([heading, ...found.map(cellsOf)]);
  const note = (text: string | undefined): string => (text ? line(["", oneLine(text, MAX_LINE)]) : "");
  // In a list of all agents, most are simply absent, which the state already says.
  const isAbsent = ({ agent, detail }: Diagnosis): boolean =>
    found.length > 1 && detail.startsWith(`${agent} is not installed`);
  const blocks = found.map((one) => line(cellsOf(one)) + (isAbsent(one) ? "" : note(one.detail)) + note(one.hint));
  const sandboxes = found.map(({ sandbox: { kind, detail, hint } }) =>
    [`\nSandbox: ${kind}`, detail, hint]
      .flatMap((text, index) => (text ? `${index ? `  ${oneLine(text, MAX_LINE)}` : text}\n` : []))
      .join(""),
  );
  return line(heading) + blocks.join("") + [...new Set(sandboxes)].join("");
}
