import type { ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Client } from "../client.js";
import { liesIn } from "../paths.js";
import { type Diff, intendedDiffs, type Snapshot, snapshot } from "./diffs.js";
import { describeCall, type ToolUse } from "./vocabulary.js";

/** What the transcript adds to the stream, which has no exit codes, cuts long output and only sums up reads. */
interface Recorded {
  output: string;
  exitCode?: number;
}

/** One tool call, from its announcement to its end. */
export class Call {
  state: "pending" | "running" | "refused" | "ended" = "pending";
  #use: ToolUse;
  #before: Snapshot;
  #diffs: Diff[] = [];
  #output: string | undefined;
  #exitCode: number | undefined;

  constructor(
    private readonly id: string,
    use: ToolUse,
    private readonly client: Client,
    private readonly roots: string[],
  ) {
    this.#use = use;
    client.update({ sessionUpdate: "tool_call", ...describeCall(this.id, this.#use), status: "pending" });
  }

  /** The hook's arguments replace the stream's abridged ones. */
  redescribe(use: ToolUse): void {
    this.#use = use;
    this.state = "pending";
  }

  /** The call as the client is asked about it. A file outside the session's folders is not read until it is granted. */
  request(): ToolCallUpdate {
    const [path] = this.#use.paths;
    if (this.#use.kind === "edit" && path) {
      this.#diffs = intendedDiffs(
        this.#use,
        this.roots.some((root) => liesIn(root, path)) ? snapshot(path) : undefined,
      );
    }
    return { ...describeCall(this.id, this.#use), status: "pending", content: this.#diffs };
  }

  /** Must be called while the hook still blocks: a moment later the file's earlier text is gone. */
  start(): void {
    const [path] = this.#use.paths;
    if (this.#use.kind === "edit" && path) this.#before = snapshot(path);
    this.state = "running";
    this.#update({ ...describeCall(this.id, this.#use), status: "in_progress" });
  }

  refuse(reason: string): void {
    if (this.state === "ended") return;
    this.state = "refused";
    this.#update({ ...describeCall(this.id, this.#use), status: "failed", content: [textContent(reason)] });
  }

  /** Takes the transcript's account. If that comes after the end, it is sent on its own. */
  record({ output, exitCode }: Recorded): void {
    if (this.#use.kind === "edit") return;
    if (this.#use.kind === "execute") this.#exitCode = exitCode;
    const isWhole = this.#use.kind === "execute" && this.#output !== undefined && !isCut(this.#output);
    if (output && !isWhole) this.#output = output;
    if (this.state === "ended" && (this.#exitCode !== undefined || !isWhole)) this.#update(this.#result());
  }

  /** `unknown` is for a call that was cut off: an edit then counts as done if its file has changed. */
  end(outcome: "done" | "failed" | "unknown", output?: string): void {
    // A refused call that agy ran all the same is reported as what it is.
    if (this.state === "ended" || (this.state === "refused" && outcome !== "done")) return;
    this.state = "ended";
    const preferStream = outcome === "failed" || (this.#use.kind === "execute" && !isCut(output ?? ""));
    this.#output = preferStream ? (output ?? this.#output) : (this.#output ?? output);
    const changed = this.#readChange();
    const succeeded = outcome === "done" ? changed !== false : outcome === "unknown" && changed === true;
    if (!succeeded) this.#diffs = [];
    if (outcome === "done" && !succeeded) this.#output = "agy reported the edit as done, but the file is unchanged.";
    this.#update({ status: succeeded ? "completed" : "failed", ...this.#result() });
    // A late record needs neither, and they may be large.
    [this.#before, this.#diffs, this.#use] = [undefined, [], { ...this.#use, args: {} }];
  }

  /** Sets the diff from the disk. Returns whether the edit took effect, if that can be told. */
  #readChange(): boolean | undefined {
    const [path] = this.#use.paths;
    if (!path || this.#before === undefined) return undefined;
    const after = snapshot(path);
    if (after === undefined) return true;
    const intended = intendedDiffs(this.#use, this.#before);
    this.#diffs = [{ type: "diff", path, oldText: this.#before, newText: after ?? "" }];
    if (after !== this.#before) return true;
    return intended.some(({ oldText, newText }) => oldText !== newText) ? false : undefined;
  }

  #result(): Partial<ToolCallUpdate> {
    const content = [...this.#diffs, ...(this.#output ? [textContent(this.#output)] : [])];
    return { content, rawOutput: this.#exitCode === undefined ? undefined : { exitCode: this.#exitCode } };
  }

  #update(fields: Partial<ToolCallUpdate>): void {
    this.client.update({ sessionUpdate: "tool_call_update", toolCallId: this.id, ...fields });
  }
}

export function textContent(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}

function isCut(output: string): boolean {
  return /<truncated \d+ (bytes|lines)>/.test(output);
}
