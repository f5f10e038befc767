import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, sep } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import type { PermissionOption, ToolStep } from "../script.js";
import { runCommand } from "./children.js";
import type { Exchange } from "./exchange.js";
import { callHostTool } from "./host-tool.js";

const OPTIONS: PermissionOption[] = [
  { optionId: "always", name: "Always allow", kind: "allow_always" },
  { optionId: "once", name: "Allow", kind: "allow_once" },
  { optionId: "never", name: "Always reject", kind: "reject_always" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];

let calls = 0;

/** A tool call as the protocol's own examples have it. */
export async function useTool(step: ToolStep, exchange: Exchange): Promise<boolean> {
  const asks = step.ask ?? !("read" in step);
  const status = asks ? "pending" : "in_progress";
  const call = { toolCallId: `call-${++calls}`, status, ...describe(step, exchange.cwd), ...step.fields };
  const { toolCallId } = call;
  await exchange.tool(call);
  if (asks) {
    const choice = await exchange.askPermission(call, step.options ?? OPTIONS);
    const granted = choice?.kind.startsWith("allow");
    await exchange.tool({ toolCallId, status: granted ? "in_progress" : "failed" });
    if (!granted) return false;
  }
  const { status: ending, output } = await takeEffect(step, exchange);
  const content = output ? [{ type: "content", content: { type: "text", text: output } }] : undefined;
  await exchange.tool({ toolCallId, status: ending, content });
  return true;
}

function describe(step: ToolStep, cwd: string): Wire {
  if ("run" in step) return { kind: "execute", title: step.run, rawInput: { command: step.run } };
  if ("fetch" in step) return { kind: "fetch", title: `Fetch ${step.fetch}`, rawInput: { url: step.fetch } };
  if ("tool" in step) return { kind: step.kind ?? "other", title: step.tool, rawInput: step.input };
  if ("mcp" in step) {
    const [server, tool] = step.mcp.split("/");
    return { kind: "other", title: `${server}_${tool}`, rawInput: step.input ?? {}, _meta: { mcp: { server, tool } } };
  }
  const path = pathIn(cwd, "read" in step ? step.read : step.write);
  const file = { rawInput: { path }, locations: [{ path }] };
  if ("read" in step) return { kind: "read", title: `Read ${step.read}`, ...file };
  return { kind: "edit", title: `Write ${step.write}`, content: [diffOf(path, step.content)], ...file };
}

/** Not normalised: a client must cope with the `..` in a path that an agent names. */
function pathIn(cwd: string, path: string): string {
  return isAbsolute(path) ? path : cwd + sep + path;
}

export function diffOf(path: string, newText = ""): { type: "diff"; path: string; oldText?: string; newText: string } {
  return { type: "diff", path, oldText: existsSync(path) ? readFileSync(path, "utf8") : undefined, newText };
}

export interface Effect {
  status: string;
  output?: string;
  exitCode?: number;
}

/** Does what a granted step says. */
export async function takeEffect(step: ToolStep, exchange: Exchange): Promise<Effect> {
  if ("tool" in step) return { status: step.status ?? "completed", output: step.output };
  if ("mcp" in step && step.mcp.startsWith("caller/")) return callHostTool(step, exchange);
  if ("run" in step) {
    const ran = await runCommand(step.run, exchange);
    return { status: ran.exitCode === 0 ? "completed" : "failed", ...ran };
  }
  try {
    if ("read" in step) return { status: "completed", output: readFileSync(pathIn(exchange.cwd, step.read), "utf8") };
    if ("write" in step) {
      const path = pathIn(exchange.cwd, step.write);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, step.content ?? "");
    }
    return { status: "completed" };
  } catch (error) {
    return { status: "failed", output: String(error) };
  }
}
