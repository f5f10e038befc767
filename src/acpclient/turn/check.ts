import { inspect } from "node:util";
import { type Failure, failure, messageOf, SubagentError } from "../errors.js";
import type { ToolCall } from "../events.js";
import { LIMITS, toolTimeoutOf } from "../limits.js";
import { type Ran, runInShell } from "../process/shell.js";
import type { CheckedTurn, CheckFunction } from "../request.js";
import type { LiveSession } from "../session/live.js";
import { oneLine } from "../text.js";
import { unlessAborted } from "../waiting.js";

/** How much of the output an error's message has. */
const QUOTED_LENGTH = 1500;
const COMPLAINT_LENGTH = 50_000;

let checks = 0;

/** Runs the turn's check for the given time, counted from 1. Resolves with `undefined` if it passes. */
export async function runCheck(
  session: LiveSession,
  turn: CheckedTurn,
  { answer, tries, signal }: { answer: string; tries: number; signal: AbortSignal },
): Promise<{ failure: Failure } | { prompt: string } | undefined> {
  const { check, checkRetries = LIMITS.checkRetries } = turn;
  if (!check) return undefined;
  const { outlet, launched } = session.connection;
  const { sandbox, env, options } = launched;
  const isCommand = typeof check === "string";
  const name = isCommand ? `The check ${JSON.stringify(check)}` : "The check";
  const title = isCommand ? `Check: ${check}` : "Check";
  const call: ToolCall = {
    id: `check-${++checks}`,
    kind: "execute",
    title,
    status: "in_progress",
    diffs: [],
    paths: [],
  };

  await session.beforeCheck(isCommand);
  outlet.tool(call, 0);
  const { cwd } = options;
  const wrap = sandbox?.wrap.bind(sandbox);
  const running = isCommand
    ? runInShell(check, { cwd, env, signal, silenceMs: toolTimeoutOf(turn), wrap })
    : unlessAborted(callCheck(check, { cwd, answer, signal }), signal);
  const { failure: how, output } = await running.catch((error) => {
    outlet.tool({ ...call, status: "failed" }, 0);
    throw error;
  });
  const ended: ToolCall = { ...call, status: how ? "failed" : "completed", output };
  outlet.tool(ended, 0);
  if (!how) return undefined;
  if (isCommand) outlet.notice(sandbox?.explainCall(ended, false));

  if (tries <= checkRetries) {
    const fence = "`".repeat(Math.max(2, ...(output.match(/`+/g) ?? []).map((run) => run.length)) + 1);
    const shown = output && ` This is what it reported:\n\n${fence}\n${output}\n${fence}`;
    const task = "Find the cause and fix it, without weakening the check. It runs again when you end your turn.";
    return { prompt: `The task is not done yet. ${name} ${how}.${shown}\n\n${task}` };
  }
  const end = output.length > QUOTED_LENGTH ? `…${output.slice(-QUOTED_LENGTH)}` : output;
  const message = `${name} ${how}${tries > 1 ? `, after ${tries} tries` : ""}${end ? `:\n${end}` : "."}`;
  const hint = "The work is kept. Go on with `resume`, raise `checkRetries`, or choose a stronger model.";
  return { failure: failure("check_failed", message, hint) };
}

async function callCheck(check: CheckFunction, context: Parameters<CheckFunction>[0]): Promise<Ran> {
  let complaint: unknown;
  try {
    complaint = await check(context);
  } catch (error) {
    return { failure: "failed", output: messageOf(error).slice(0, COMPLAINT_LENGTH) };
  }
  if (complaint === undefined || complaint === null || complaint === "") return { output: "" };
  if (typeof complaint === "string") return { failure: "failed", output: complaint.slice(0, COMPLAINT_LENGTH) };
  // Neither `false` nor the result of a spawn says for sure what was meant.
  const message = `The check returned ${oneLine(inspect(complaint), 80)}, so the work is unchecked.`;
  throw new SubagentError("check_failed", message, "Return nothing for a pass, or the complaint as a string.");
}
