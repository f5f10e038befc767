import { SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";
import { knownFailure } from "../../adapters/agy-cli/failures.js";
import { probe } from "../../adapters/agy-cli/probe.js";
import { type Agy, parseLine } from "../agy.js";
import { PROBE_MS } from "../limits.js";
import type { HookFolder } from "./folder.js";

/**
 * Has agy list the hooks that it loads under `args`, which costs no quota, and throws unless ours is among them.
 * There is no weaker way to run: even without the skip flag, some builds write to the workspace unasked.
 * Resolves with the files of the other hooks that are on.
 */
export async function proveHookLoads(
  agy: Agy,
  args: string[],
  { cwd, folder }: { cwd: string; folder: HookFolder },
  signal: AbortSignal,
): Promise<string[]> {
  const command = [...agy.command, ...args, "--output-format", "json", "-p", "/hooks"];
  const { stdout, stderr } = await probe(command, { cwd, env: agy.env }, PROBE_MS, signal);
  const result =
    stdout
      .split("\n")
      .map(parseLine)
      .findLast((line) => "status" in line) ?? {};
  const hooks = asWires(asWire(asWire(result.command).data).hooks).filter((hook) => hook.enabled === true);
  const ours = hooks.find((hook) => hook.name === folder.name);
  if (asWires(ours?.actions).some((action) => action.event === "PreToolUse")) {
    return [...new Set(hooks.flatMap((hook) => (hook === ours ? [] : (asString(hook.source) ?? []))))];
  }
  const said = `${asString(result.error) ?? ""}\n${stderr}`.trim();
  const known = knownFailure(said);
  if (known) throw SubagentError.from(known);
  throw new SubagentError(
    "agent_error",
    `agy did not load the approval hook, so nothing was run.${said && ` It said: ${oneLine(said, 500)}`}`,
    "Check AGY_EXTRA_ARGS and that agy's settings allow workspace hooks, or run `agy update`.",
  );
}
