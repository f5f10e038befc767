import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import { identify } from "../process-ids.js";
import type { Invocation } from "./invocation.js";
import type { AgyCliStep } from "./script.js";

const STREAMED_OUTPUT = 8192;

export interface Tool {
  name: string;
  args: Wire;
}

/** `output` is what the stream shows, and `content` what the transcript keeps. */
export interface Effect {
  output?: string;
  content?: string;
  error?: string;
}

/** The call that a step stands for, in this version's vocabulary. */
export function toolFor(step: Exclude<AgyCliStep, string>, agy: Invocation): Tool | undefined {
  const current = agy.since("1.4.7");
  const tool = (name: string, args: Wire): Tool => ({ name, args: { ...args, toolSummary: "A harmless look" } });
  if ("read" in step) {
    const path = resolve(step.read);
    return current ? tool("read_file", { Path: path }) : tool("view_file", { AbsolutePath: path });
  }
  if ("write" in step) {
    const [path, content] = [resolve(step.write), step.content ?? ""];
    return current
      ? tool("write_file", { Path: path, Content: content, Overwrite: true })
      : tool("write_to_file", { TargetFile: path, CodeContent: content, Overwrite: true, Description: "Write" });
  }
  if ("edit" in step) {
    const path = resolve(step.edit);
    return current
      ? tool("edit_file", { Path: path, Target: step.from, Replacement: step.to })
      : tool("replace_file_content", { TargetFile: path, TargetContent: step.from, ReplacementContent: step.to });
  }
  if (!("run" in step)) return undefined;
  return tool("run_command", {
    CommandLine: step.run,
    ...(!current && { Cwd: process.cwd() }),
    WaitMsBeforeAsync: 5000,
  });
}

/** The stream shows only a call's path or command line. */
export function abridged({ args }: Tool): Wire {
  return Object.fromEntries(Object.entries(args).filter(([name]) => /Path$|^TargetFile$|^CommandLine$/.test(name)));
}

/** What agy's own permission check calls the action, if it would have to ask for it. */
export function permissionFor({ name }: Tool): string | undefined {
  return name === "run_command" ? "command" : name === "call_mcp_tool" ? "mcp" : undefined;
}

/** A tool that the stand-in does not know does nothing, and succeeds. */
export async function takeEffect({ name, args }: Tool, agy: Invocation, conversation: string): Promise<Effect> {
  const start = agy.roots[0] ?? process.cwd();
  if (name === "run_command") return runCommand(String(args.CommandLine), String(args.Cwd ?? start), agy, conversation);
  const path = resolve(start, String(args.Path ?? args.TargetFile ?? args.AbsolutePath));
  try {
    if (name === "view_file" || name === "read_file") {
      const content = readFileSync(path, "utf8");
      return { output: `${content.split("\n").length} lines, ${Buffer.byteLength(content)} bytes`, content };
    }
    if (name === "write_to_file" || name === "write_file") {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, String(args.Content ?? args.CodeContent), { flag: args.Append ? "a" : "w" });
    } else if (/^(edit_file|(multi_)?replace_file_content)$/.test(name)) {
      writeFileSync(path, ((args.ReplacementChunks ?? [args]) as Wire[]).reduce(replace, readFileSync(path, "utf8")));
    }
    return {};
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return { error: code === "ENOENT" ? "file does not exist" : message };
  }
}

function replace(text: string, chunk: Wire): string {
  const target = String(chunk.Target ?? chunk.TargetContent);
  if (!text.includes(target)) throw new Error("target content not found in file");
  return text.replace(target, () => String(chunk.Replacement ?? chunk.ReplacementContent));
}

/** In a process group of its own, which outlives agy. An exit code is no error, and shows only in the transcript. */
async function runCommand(line: string, cwd: string, agy: Invocation, conversation: string): Promise<Effect> {
  const env = { ...process.env, ANTIGRAVITY_AGENT: "1", ANTIGRAVITY_CONVERSATION_ID: conversation };
  const child = spawn(line, { shell: true, cwd, env, detached: process.platform !== "win32" });
  if (child.pid) agy.runtime.note({ related: identify(child.pid) });
  let text = "";
  for (const pipe of [child.stdout, child.stderr]) {
    pipe.setEncoding("utf8").on("data", (piece: string) => {
      text += piece;
    });
  }
  const [code] = await once(child, "close");
  const shown = text.replaceAll("\n", "\r\n");
  const cut = shown.length - STREAMED_OUTPUT;
  const heading = agy.since("1.4.7")
    ? `Command exited with code ${code}.\n\nCommand output:`
    : `The command exited with code ${code}.\nOutput:`;
  return { output: cut > 0 ? `<truncated ${cut} bytes>\n${shown.slice(cut)}` : shown, content: `${heading}\n${text}` };
}
