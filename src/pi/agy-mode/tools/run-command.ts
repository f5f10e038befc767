import type { Pi, ToolResult } from "../../host/api.js";
import { resolvePath } from "../../host/config-file.js";
import { field, isBuiltIn, textResult } from "../../host/tools.js";
import { BashCall } from "../jobs/bash-call.js";
import { quote, startDaemon } from "../jobs/daemon.js";
import type { Jobs } from "../jobs/jobs.js";
import { NOT_AWAITED, type Runner, Task } from "../jobs/task.js";
import { type AgyTool, type Call, forward } from "./define.js";

// However short the wait asked for, a quick command is better answered at once than by a second message.
const MIN_WAIT_MS = 500;
const MAX_WAIT_MS = 10_000;

interface Params {
  CommandLine: string;
  Cwd?: string;
  IsDaemon?: boolean;
  WaitMsBeforeAsync?: number;
}

export function runCommand(pi: Pi, jobs: Jobs): AgyTool<Params> {
  return {
    name: "run_command",
    wraps: "bash",
    description:
      "Run a bash command. One that goes to the background returns a task id for manage_task, and a message wakes you when it ends.",
    properties: {
      CommandLine: field("string", "The command"),
      Cwd: field("string", "The folder to run it in; the project by default"),
      IsDaemon: field("boolean", "Run it in the background, with stdin open: for servers and programs that need input"),
      WaitMsBeforeAsync: field(
        "number",
        `Move it to the background if it still runs after this long, at most ${MAX_WAIT_MS}. Leave out to wait for its end`,
      ),
    },
    required: ["CommandLine"],
    subject: ({ CommandLine }) => CommandLine,
    async run(params, call) {
      const command = inFolder(params, call.ctx.cwd);
      if (!params.IsDaemon && params.WaitMsBeforeAsync === undefined) return forward(call, "bash", { command });
      if (params.IsDaemon) jobs.checkRoom("task");
      const waitMs = Math.max(0, Math.min(params.WaitMsBeforeAsync ?? 0, MAX_WAIT_MS));
      // A replaced bash may be a sandbox or another machine, so even a daemon has to stay in it.
      const isOwnBash = isBuiltIn(pi, "bash");
      const { bash, cleared } = await begin(pi, call, command, { isOwnBash, holdBack: isOwnBash && params.IsDaemon });
      if (cleared !== undefined)
        return asTask(jobs, params, call, await startDaemon(pi, cleared, call.ctx.cwd), waitMs);
      const movesOn = (await bash.outlasts(Math.max(waitMs, MIN_WAIT_MS))) && jobs.hasRoom("task");
      return movesOn ? asTask(jobs, params, call, bash.detach(), 0) : bash.result();
    },
  };
}

/**
 * Puts the command to pi's bash, hooks and all. With `holdBack` it is stopped just short of running, and `cleared` is
 * the command as the hooks left it; if one of them blocks it, there is none.
 */
async function begin(
  pi: Pi,
  call: Call,
  command: string,
  { isOwnBash, holdBack }: { isOwnBash: boolean; holdBack?: boolean },
): Promise<{ bash: BashCall; cleared?: string }> {
  let input = { command };
  let cleared: string | undefined;
  const unsubscribe = pi.on("tool_call", (event) => {
    if (event.parentToolCallId === call.id) input = event.input as typeof input;
  });
  const bash = new BashCall(call, command, () => {
    if (holdBack && !call.signal?.aborted) cleared = input.command;
    return cleared !== undefined;
  });
  // Another bash may never say that it has begun.
  if (isOwnBash) await bash.begun();
  unsubscribe();
  if (cleared !== undefined) await bash.result();
  return { bash, cleared };
}

/** In the project itself the command stays as it is, so that a permission rule for it still matches. */
function inFolder({ CommandLine, Cwd = "." }: Params, project: string): string {
  const folder = resolvePath(project, Cwd);
  // Not `&&`, after which the rest of `a; b` would run in the wrong folder.
  return folder === project ? CommandLine : `cd ${quote(folder)} || exit\n${CommandLine}`;
}

async function asTask(jobs: Jobs, params: Params, call: Call, runner: Runner, waitMs: number): Promise<ToolResult> {
  const task = jobs.add("task", call.ctx, (slot) => new Task(slot, params.CommandLine, runner));
  if (!call.ctx.hasUI && !params.IsDaemon) task.holdSession();
  await task.waitUpTo(waitMs, call.signal);
  const next = call.ctx.hasUI || task.isAwaited() ? "A message will wake you when it ends." : NOT_AWAITED;
  const text = task.state === "running" ? `${task.status()}\n\n${next}` : task.status();
  return { ...textResult(text, { taskId: task.id }), isError: task.state === "failed" };
}
