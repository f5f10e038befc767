import { QUESTION_ID_PREFIX, QUOTA_TEXT } from "../phrases.js";
import type { Step } from "../script.js";
import type { AgyServerScript } from "./script.js";

const QUOTA = `${QUOTA_TEXT} Your limit will reset in 4 days, 23 hours.`;
const executionError = (cause: string): string =>
  `Agent execution error: Agent execution terminated due to error. ("${cause}")`;
const UNAVAILABLE = executionError("request failed (code 503): The model is overloaded.");
const PANIC: Step[] = [{ stderr: "panic: could not find doneCh for checkpoint" }, { exit: 2 }];
const AVX =
  "FATAL ERROR: This binary was compiled with avx enabled, but this feature is not available on this processor (go/sigill-fail-fast).";

const TRUST_QUESTION: Step = {
  request: "session/request_permission",
  params: {
    toolCall: {
      toolCallId: `${QUESTION_ID_PREFIX}7a0c51de`,
      status: "pending",
      title: "Trust this workspace?",
      rawInput: {},
    },
    options: [
      { optionId: "trust", name: "Trust", kind: "allow_once" },
      { optionId: "dont_trust", name: "Don't trust", kind: "allow_once" },
    ],
  },
};

const all = {
  quota: { steps: QUOTA },
  quotaWithDate: { steps: `${QUOTA_TEXT} Your limit will reset on Nov 10, 2026 18:30 UTC.` },
  quotaAfterOutput: { steps: ["partial", QUOTA] },
  quotaAsRefusal: { steps: [QUOTA, { stop: "refusal" }] },
  quotaThenSilence: { steps: [QUOTA, { hang: true }] },
  modelUnavailable: { steps: UNAVAILABLE },
  modelErrorAfterOutput: { steps: ["partial", UNAVAILABLE] },
  modelErrorAsReply: {
    steps: { error: { code: -32603, message: executionError("model unreachable: unexpected EOF") } },
  },
  badApiKey: {
    steps: executionError(
      "Error 400, Message: API key not valid. Please pass a valid API key., Status: INVALID_ARGUMENT",
    ),
  },
  unsupportedLocation: { steps: executionError("User location is not supported for the API use.") },
  connectionLost: {
    steps: ["partial", "Agent connection was lost and could not be re-established: connection closed"],
  },
  mcpServerFailed: { steps: "The MCP server 'docs' failed to initialize" },
  networkFailure: {
    before: {
      "session/new": {
        error: { code: -32603, message: "Internal error", data: { details: "TransportError: Max retries exceeded" } },
      },
    },
  },
  neverAnswers: { ignore: ["cancel", "eof"], steps: ["partial", { hang: true }] },
  emptyTurn: { steps: [] },
  cancelAsError: {
    steps: ["partial", { hang: true }],
    before: { "session/cancel": { error: { code: -32000, message: "context canceled" } } },
  },
  callLeftOpen: { steps: [{ tool: "Running schedule", ask: false, status: "in_progress" }, "ok"] },
  workspaceTrust: { turns: [[TRUST_QUESTION, "ok"]] },
  /** The first turn waits for a cancel; the session's second turn panics, in whichever process. */
  panicAfterCancel: { turns: [["partial", { hang: true }], PANIC] },
  loadOmitsHistory: { replayOmits: 2 },
  unpacksAndOrphans: {
    wrapped: true,
    ignore: ["eof"],
    before: { start: { litter: true } },
    steps: [{ spawn: "session" }, "ok"],
  },
  commandRetried: { steps: [{ run: "exit 1" }, { run: "echo hi" }, "ok"] },
  systemMessage: { steps: "<SYSTEM_MESSAGE>A background command has finished.</SYSTEM_MESSAGE> ok" },
  noAvx: { before: { start: [{ stderr: AVX }, { exit: 132 }] } },
} satisfies Record<string, AgyServerScript>;

export type AgyFaultName = keyof typeof all;

/** Scripts for `agyServer`: the failures on record that strike only sometimes. The others it always has. */
export const agyFaults: Readonly<Record<AgyFaultName, AgyServerScript>> = all;
