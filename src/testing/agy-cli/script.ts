import type { Wire } from "../../acpclient/adapter.js";

/** One thing that the model does, or that goes wrong. Paths are absolute or relative to the project. */
export type AgyCliStep =
  /** A piece of text. */
  | string
  /** In print mode it reaches only the transcript. */
  | { think: string }
  /** `signIn` is what the turn spends: `gemini-api-key`, or else the cached `oauth-personal`. */
  | { echo: "prompt" | "history" | "model" | "signIn" | "toolOutput" }
  | { read: string }
  | { write: string; content?: string }
  | { run: string }
  /** The model call fails with this text. */
  | { fail: string }
  | { stderr: string }
  /** Text or bytes, with no newline added. */
  | { stdout: string | number[] }
  | { sleep: number }
  /** Waits until the test calls `open` with this name. */
  | { gate: string }
  | { hang: true }
  | { exit: number }
  | { repeat: number; steps: AgyCliSteps }
  // These two are for `agy acp` only.
  /** A tool of one of the session's MCP servers, as `server/tool`. Only the host's own are really called. */
  | { mcp: string; input?: Wire }
  /** Says `Answer: <choice>` or `No answer`. */
  | { question: string; choices: string[] }
  // The rest are for print mode only.
  | { edit: string; from: string; to: string }
  /** Any tool by its name. In its arguments `$ROOT` is the last `--add-dir` and `$FILE` the prompt's last attachment. */
  | { call: string; args?: Wire }
  /** A subagent's tool calls reach the hooks under its own conversation, and are in no stream. */
  | { subagent: AgyCliSteps }
  /** Ends the turn at once, with these fields laid over the `result`. */
  | { result: Wire }
  /** Says the time on the machine's monotonic clock, in nanoseconds, and a space. */
  | { clock: true };

export type AgyCliSteps = AgyCliStep | AgyCliStep[];

/** Defects and oddities that have been recorded of real builds. */
export type AgyCliQuirk =
  /** hooks.json is not loaded. */
  | "hooks-not-loaded"
  /** `/hooks` lists the hooks, but none runs. */
  | "hooks-never-run"
  /** A tool runs although a hook denied it. */
  | "deny-ignored"
  /** A hook starts before the stream shows its step. */
  | "hook-before-stream"
  /** A tool shows only once it has ended. */
  | "no-active-step"
  /** A tool's end reaches the stream well after its PostToolUse hook. */
  | "late-output"
  /** A step reaches the transcript only after the stream has shown its end. */
  | "late-transcript"
  | "no-transcript"
  /** transcript_full.jsonl appears only with the second tool call. */
  | "short-transcript-first"
  /** `init` comes only once a prompt has been read. */
  | "init-after-prompt"
  /** It outlasts the end of stdin, SIGINT and SIGTERM. */
  | "deaf";

export interface AgyCliScript {
  /** Default `1.3.3`. It decides the flags, the tool vocabulary, the exit codes and whether `agy acp` exists. */
  version?: string;
  /** Steps for the prompts that contain a key. The first match wins, ahead of `turns` and `steps`. */
  when?: Record<string, AgyCliSteps>;
  /** Steps for a conversation's first turn, its second, and so on. A resumed one counts on. */
  turns?: AgyCliSteps[];
  /** Steps for every other turn. By default it says `ok`. */
  steps?: AgyCliSteps;
  /** It has no cached login. A key still signs it in. */
  signedOut?: boolean;
  quirks?: AgyCliQuirk[];
}
