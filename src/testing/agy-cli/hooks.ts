import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import type { Wire } from "../../acpclient/adapter.js";
import type { Invocation } from "./invocation.js";
import { customFolders } from "./project.js";

interface Action {
  event: string;
  matcher: string;
  type: string;
  command: string;
  timeout_seconds: number;
}

/** In the shape in which `/hooks` lists it. */
export interface Hook {
  name: string;
  enabled: boolean;
  source: string;
  actions: Action[];
}

type Group = { matcher?: string; hooks: { type: string; command: string; timeout?: number }[] };

export function loadHooks(agy: Invocation): Hook[] {
  if (agy.has("hooks-not-loaded")) return [];
  const folders = [join(homedir(), ".gemini", "config"), ...customFolders(agy)];
  return folders.flatMap((folder) => readHooks(join(folder, "hooks.json")));
}

// A file of the wrong shape loads nothing, silently.
function readHooks(source: string): Hook[] {
  try {
    return Object.entries<Wire>(JSON.parse(readFileSync(source, "utf8"))).map(([name, config]) => ({
      name,
      enabled: config.enabled !== false,
      source,
      actions: ["PreToolUse", "PostToolUse"].flatMap((event) =>
        ((config[event] ?? []) as Group[]).flatMap(({ matcher = "", hooks }) =>
          hooks.map(({ type, command, timeout = 30 }) => ({ event, matcher, type, command, timeout_seconds: timeout })),
        ),
      ),
    }));
  } catch {
    return [];
  }
}

/** Runs the hooks of one event in turn. `error` is set if they stop the tool. */
export async function runHooks(
  hooks: Hook[],
  event: string,
  tool: string,
  payload: Wire,
): Promise<{ error?: string; overwrite?: Wire }> {
  let overwrite: Wire = {};
  for (const hook of hooks.filter(({ enabled }) => enabled)) {
    const id = `jsonhook__${hook.name}_${event}_0_0`;
    for (const action of hook.actions) {
      if (action.event !== event || !(/^\*?$/.test(action.matcher) || new RegExp(action.matcher).test(tool))) continue;
      const { failure, stdout } = await execute(action, dirname(hook.source), payload);
      if (failure) return { error: `JSON hook "${id}" failed: command failed: ${failure}` };
      // Silence lets the tool run.
      if (!stdout.trim()) continue;
      try {
        const { decision, reason = "", overwrite: changes } = JSON.parse(stdout);
        if (!["allow", "ask", "force_ask"].includes(decision))
          return { error: `tool call denied by pre-tool hook: ${reason}` };
        overwrite = { ...overwrite, ...changes };
      } catch (error) {
        return { error: `failed to unmarshal result from hook ${id} via protojson: ${error}` };
      }
    }
  }
  return { overwrite };
}

async function execute(action: Action, cwd: string, payload: Wire): Promise<{ failure?: string; stdout: string }> {
  const env = { ...process.env, ANTIGRAVITY_CONVERSATION_ID: String(payload.conversationId) };
  const timeout = action.timeout_seconds * 1000;
  const child = spawn(action.command, { shell: true, cwd, env, timeout, killSignal: "SIGKILL" });
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const ended = new Promise((resolve) => child.on("close", resolve).on("error", () => resolve(127)));
  const [code, stdout, stderr] = await Promise.all([ended, text(child.stdout), text(child.stderr)]);
  if (code === 0) return { stdout };
  return { failure: code === null ? "signal: killed" : `exit status ${code}, stderr: ${stderr}`, stdout };
}
