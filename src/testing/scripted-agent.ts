import type { Adapter } from "../acpclient/adapter.js";
import { failure } from "../acpclient/errors.js";
import { programCommand } from "../acpclient/programs.js";
import { commandLine, writeExecutable } from "./executable.js";
import { type Observer, observe } from "./observer.js";
import { QUESTION_ID_PREFIX, QUOTA_TEXT, SIGN_IN_TEXT } from "./phrases.js";
import type { Script, Step } from "./script.js";
import { createStage } from "./stage.js";

/** An adapter for an agent that follows a script. Spread it to add or replace an adapter's fields. */
export interface ScriptedAgent extends Adapter, Observer {
  /** For `custom({ command })`, or any other ACP client. */
  readonly command: [string, ...string[]];
  /** For `--command` and the `PI_ACP_<NAME>_CMD` variables. */
  readonly commandLine: string;
  /** Writes the agent as one executable file, such as into a folder on PATH. Returns `path`. */
  writeExecutable(path: string): string;
}

/** A real agent process with no model behind it. A string or a list of steps is what it does on every turn. */
export function scriptedAgent(given: Script | string | Step[] = {}): ScriptedAgent {
  const script = typeof given === "string" || Array.isArray(given) ? { steps: given } : given;
  const folder = createStage(script);
  const command: ScriptedAgent["command"] = [...programCommand("scripted-agent"), folder];
  return {
    ...observe(folder),
    command,
    commandLine: commandLine(command),
    writeExecutable: (path) => writeExecutable(path, command),

    name: script.name ?? "scripted",
    locate: () => ({ command, source: "a script" }),
    isQuestion: (call) => call.id.startsWith(QUESTION_ID_PREFIX),
    toolFacts: (_call, frame) => {
      const mcp = (frame._meta as { mcp?: { server: string; tool: string } } | undefined)?.mcp;
      return mcp && { mcpTool: `${mcp.server}/${mcp.tool}` };
    },
    failureInLog: (line) =>
      line.startsWith(SIGN_IN_TEXT)
        ? failure("auth_required", "The scripted agent is not signed in.", "Take the sign-in link out of its script.")
        : undefined,
    failureInText: ({ lastChunk }) =>
      lastChunk.startsWith(QUOTA_TEXT)
        ? failure("quota", "The scripted agent has used up its quota.", "Take the quota text out of its script.")
        : undefined,
  };
}
