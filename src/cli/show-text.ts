import { relative } from "node:path";
import { styleText } from "node:util";
import { quoteForSh } from "../acpclient/text.js";
import { type Event, formatDuration, oneLine, plainText, type Result, type Turn } from "../index.js";
import { describeUsage } from "./describe-usage.js";
import { printFailure } from "./exit.js";
import { withFlags } from "./flag-hints.js";
import { isTerminal, Output, stdout } from "./output.js";
import { StatusLine } from "./status-line.js";
import type { WorktreeFlags } from "./worktree-options.js";

interface Flags extends WorktreeFlags {
  quiet?: boolean;
  verbose?: boolean;
  schema?: string;
}

const dim = (text: string): string =>
  isTerminal(process.stderr) && !process.env.NO_COLOR ? styleText("dim", text) : text;

/**
 * Shows progress on stderr and the answer on stdout. A terminal sees the text as it streams. A pipe gets only the
 * answer, unchanged, and only from a run that did not fail, so that no error text passes for one. The rest goes to stderr.
 */
export async function showAsText(
  turn: Turn,
  agent: string,
  flags: Flags,
  onSession: (id: string) => void,
): Promise<Result> {
  const streams = isTerminal(process.stdout) && !flags.quiet && flags.schema === undefined;
  const status = isTerminal(process.stderr) && !flags.quiet ? new StatusLine(process.stderr) : undefined;
  const stderr = new Output(process.stderr);
  let midLine = false;
  let thought = "";
  const denied = new Set<string>();

  const endLine = (): void => {
    status?.clear();
    if (midLine) process.stdout.write("\n");
    midLine = false;
  };
  const note = (line: string): Promise<void> | undefined => {
    endLine();
    const behind = stderr.write(`${dim(line)}\n`);
    return status || streams ? stderr.flush() : behind;
  };

  if (status) status.text = `Waiting for ${agent}`;
  for await (const event of turn.events) {
    if (event.type === "session") onSession(event.sessionId);
    if (event.type === "thought" && flags.verbose) thought += event.text;
    else if (thought) {
      await note(`thought: ${plainText(thought).trim()}`);
      thought = "";
    }
    if (event.type === "permission" && !event.granted) denied.add(event.toolId);
    const line =
      event.type === "tool" && event.status === "failed" && denied.has(event.id) ? "" : logLine(event, flags);
    if (line) await note(line);
    if (event.type === "message" && streams) {
      const text = plainText(event.text);
      status?.clear();
      process.stdout.write(text);
      if (text) midLine = !text.endsWith("\n");
    } else if (status && event.type === "tool") endLine();
    if (status) status.text = midLine ? "" : (activityOf(event) ?? (status.text || "Working"));
  }
  const result = await turn.wait();
  status?.stop();
  endLine();
  await stderr.flush();
  showResult(result, flags, streams);
  return result;
}

function activityOf(event: Event): string | undefined {
  if (event.type === "message") return "Writing";
  if (event.type === "thought") return "Thinking";
  if (event.type !== "tool") return undefined;
  return event.status === "pending" || event.status === "in_progress" ? event.title || "Using a tool" : "Working";
}

function logLine(event: Event, { quiet, verbose }: Flags): string | undefined {
  if (event.type === "permission" && !event.granted)
    return `denied: ${oneLine(event.title)} (${oneLine(event.reason)})`;
  if (quiet) return undefined;
  if (event.type === "tool" && event.status === "completed") return `${event.kind}: ${oneLine(event.title)}`;
  if (event.type === "tool" && event.status === "failed") return `failed: ${oneLine(event.title)}`;
  if (event.type === "plan") return `plan: ${oneLine(event.entries.map(({ content }) => content).join("; "))}`;
  if (event.type === "notice") return `notice: ${withFlags(oneLine(event.text, 1000))}`;
  return event.type === "stderr" && verbose ? `stderr: ${event.text}` : undefined;
}

function showResult(result: Result, flags: Flags, streamed: boolean): void {
  const { status, error, output, answer, earlierMessages } = result;
  const asLines = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`);
  if (!streamed) {
    const aside = status !== "success" ? [...earlierMessages, answer] : flags.quiet ? [] : earlierMessages;
    process.stderr.write(plainText(aside.map(asLines).join("")));
    const shown = status !== "success" ? "" : output === undefined ? answer : JSON.stringify(output, null, 2);
    if (shown) stdout.write(asLines(process.stdout.isTTY ? plainText(shown) : shown));
  }
  const lines = summaryOf(result, flags);
  if (lines.length > 0) process.stderr.write(`${dim(plainText(lines.join("\n")))}\n`);
  if (status === "error") printFailure(error);
  else if (status === "cancelled") process.stderr.write("subagent: Cancelled.\n");
}

function summaryOf(result: Result, flags: Flags): string[] {
  const { worktree, usage } = result;
  const kept = worktree
    ? [
        `worktree: ${worktree.path} (branch ${worktree.branch})`,
        `see it with: subagent worktree diff|apply|discard ${worktree.id}`,
      ]
    : [];
  if (flags.quiet || result.sessionId === undefined) return kept;
  const [verb, top] = result.applied ? ["applied", "."] : ["changed", worktree?.path ?? "."];
  const changed = result.changedFiles.map((file) => `${verb}: ${oneLine(relative(top, file))}`);
  const denied = result.status === "success" && result.denials.length > 0;
  const advice = denied ? ["Some requests were denied. To grant them, see --allow in `subagent run --help`."] : [];
  const facts = [result.agent, result.model, formatDuration(result.durationMs), usage && describeUsage(usage)];
  return [
    ...changed,
    ...kept,
    ...advice,
    oneLine(facts.filter(Boolean).join(", ") + resumeAdvice(result, flags), 1000),
  ];
}

function resumeAdvice({ sessionId = "", worktree }: Result, flags: Flags): string {
  const anew = flags.apply ? "--apply " : flags.worktree ? "--worktree " : "";
  const quoted = (word: string): string => (/^[\w./:-]+$/.test(word) ? word : quoteForSh(word));
  return `; go on with ${worktree ? `--cwd ${quoted(worktree.cwd)} ` : anew}--resume ${quoted(sessionId)}`;
}
