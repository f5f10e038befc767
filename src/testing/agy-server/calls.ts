import { resolve } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import { diffOf, type Effect } from "../agent/tools.js";
import type { PermissionOption, ToolStep } from "../script.js";

/** How the server shows one tool call. */
export interface Call {
  /** Its name in the tool filter, which does not cover MCP tools. */
  tool?: string;
  /** The file that it touches. */
  path?: string;
  /** The fields of the frame that asks. */
  pending: Wire;
  /** The fields of the frame that says it runs. */
  running: Wire;
  options: PermissionOption[];
  rawOutput(effect: Effect): unknown;
}

const ONCE = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "deny", name: "Deny", kind: "reject_once" },
];
const ALWAYS = { optionId: "allow_always", name: "Allow Always", kind: "allow_always" };
const WARNING = {
  severity: "high",
  risk: "prompt_injection",
  title: "Allowing always can be risky",
  message: "Later calls will run unasked.",
};
const RISKY = { ...ALWAYS, name: "Allow Always (risky)", _meta: { "agy.security.warning": WARNING } };

export function describeCall(step: ToolStep, cwd: string): Call {
  if ("run" in step) return command(step.run, cwd);
  if ("write" in step) return edit(resolve(cwd, step.write), step.write, step.content ?? "");
  if ("read" in step) {
    const path = resolve(cwd, step.read);
    const fields = { kind: "read", title: "Running view_file", rawInput: { file_path: path }, locations: [{ path }] };
    return { ...plain(fields), tool: "view_file", path };
  }
  if ("fetch" in step) {
    const fields = { kind: "fetch", title: "Run read_url_content?", rawInput: { Url: step.fetch } };
    return { ...plain(fields), tool: "read_url_content" };
  }
  if ("mcp" in step) {
    const [server, tool] = step.mcp.split("/");
    const rawInput = { ...step.input, arguments: step.input ?? {} };
    const _meta = { mcp: { tool, server }, is_mcp_tool_call: true };
    return {
      ...plain({ kind: "other", title: `${server}_${tool}`, rawInput, _meta }),
      rawOutput: () => `Called ${tool}`,
    };
  }
  return plain({ kind: step.kind ?? "other", title: step.tool, rawInput: step.input });
}

function plain(fields: Wire): Call {
  return { pending: fields, running: fields, options: [ALWAYS, ...ONCE], rawOutput: ({ output }) => output };
}

function command(line: string, cwd: string): Call {
  const fields = { kind: "execute", title: line };
  return {
    tool: "run_command",
    pending: { ...fields, rawInput: { CommandLine: line, Cwd: cwd, WaitMsBeforeAsync: 5000 } },
    running: { ...fields, rawInput: { command_line: line, working_dir: cwd } },
    options: [RISKY, ...ONCE],
    rawOutput({ exitCode, output }) {
      const text = output?.replaceAll("\n", "\r\n");
      return {
        commandLine: line,
        workingDir: cwd,
        exitCode,
        exit_code: exitCode,
        combinedOutput: text,
        formatted_output: text,
      };
    },
  };
}

function edit(path: string, name: string, newText: string): Call {
  const diff = diffOf(path, newText);
  const isNew = diff.oldText === undefined;
  const tool = isNew ? "create_file" : "edit_file";
  const Description = `${isNew ? "Create" : "Edit"} ${name}`;
  const change = isNew
    ? { CodeContent: newText, Overwrite: false }
    : {
        TargetContent: diff.oldText,
        ReplacementContent: newText,
        StartLine: 1,
        EndLine: diff.oldText?.split("\n").length,
        AllowMultiple: false,
        Instruction: Description,
      };
  return {
    tool,
    path,
    pending: {
      kind: "edit",
      title: `Run ${tool}?`,
      rawInput: { TargetFile: path, ...change, Description },
      content: [{ ...diff, _meta: { kind: isNew ? "add" : "modify" } }],
      locations: [{ path }],
    },
    running: { kind: "edit", title: "Running edit_file", rawInput: { file_path: path } },
    options: ONCE,
    rawOutput: ({ output }) => output ?? Description,
  };
}
