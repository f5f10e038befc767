import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { start } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { eventsOf, sandbox } from "../support/sandbox.js";

export const LINUX = { skip: process.platform !== "linux" && "there is a sandbox by default only on Linux" };

/** A git repository in `project`, and a home. `files` start from the folder that holds both. */
export function machine(files: Record<string, string> = {}) {
  const box = sandbox();
  execFileSync("git", ["init", "-q"], { cwd: box.cwd });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(box.root, path)), { recursive: true });
    writeFileSync(join(box.root, path), text);
  }
  return box;
}

/** Has an agent run these lines, each granted by a rule, so that only the walls stand in their way. */
export async function shell({ cwd, env }, lines: string[], { allow = "read", adapter, ...request }: any = {}) {
  const rules = { ...(typeof allow === "string" ? { level: allow } : allow), commands: lines };
  const steps = [...lines.map((run) => ({ run })), "ok"];
  const agent = { ...scriptedAgent(steps), ...adapter };
  const turn = start(agent, { prompt: "go", cwd, ...request, env: { ...env, ...request.env }, allow: rules });
  const ended = (await eventsOf(turn)).filter(({ type, status }) => type === "tool" && /completed|failed/.test(status));
  return {
    result: await turn.wait(),
    outputs: ended.map(({ output = "" }) => output.trim()),
    worked: ended.map(({ status }) => status === "completed"),
  };
}
