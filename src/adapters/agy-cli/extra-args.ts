import splitWords from "string-argv";
import { SubagentError } from "../../acpclient/errors.js";
import type { Env } from "../../acpclient/request.js";

/** These would grant what `allow` does not. The value says whether the flag takes an argument. */
const WIDENING = new Map([
  ["dangerously-skip-permissions", false],
  ["mode", true],
  ["add-dir", true],
]);

/** Under `agy acp` no hook stands behind a flag, so only those known to grant nothing may pass. */
const NATIVE = /^(sandbox|agent|log-file|disable-telemetry|process-per-session)$/;

/** The bridge's own business: these would change the prompt, the conversation or the stream. */
const BRIDGE_OWNED =
  /^(|p|print|prompt|i|prompt-interactive|c|continue|conversation|(in|out)put-format|print-timeout|json-schema|disable-slash-commands)$/;

/** What may reach agy of AGY_EXTRA_ARGS. Flags that would widen `allow` are left out. */
export function extraArgs(env: Env, route: "native" | "bridge"): string[] {
  const args = env.AGY_EXTRA_ARGS ? splitWords(env.AGY_EXTRA_ARGS) : [];
  const kept: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    // agy reads `-name`, `--name` and `--name=value` alike.
    const [, name, inlineValue] = /^--?([^=]*)(=)?/.exec(arg) ?? [];
    if (name !== undefined && WIDENING.has(name)) {
      if (WIDENING.get(name) && !inlineValue && !args[index + 1]?.startsWith("-")) index++;
    } else if (name === undefined || (route === "native" ? NATIVE.test(name) : !BRIDGE_OWNED.test(name))) {
      kept.push(arg);
    } else {
      throw new SubagentError(
        "invalid_request",
        `${arg} cannot be passed to ${route === "native" ? "`agy acp`" : "agy under the bridge"}.`,
        "Take it out of AGY_EXTRA_ARGS.",
      );
    }
  }
  return kept;
}
