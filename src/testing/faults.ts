import { QUOTA_TEXT, SIGN_IN_TEXT } from "./phrases.js";
import type { Conduct, Script, Step } from "./script.js";

const PARTIAL = "partial";
const HANG: Step = { hang: true };
const SIGN_IN_LINK = `${SIGN_IN_TEXT}https://accounts.example.invalid/auth?response_type=code&state=s3cr3t-0auth-st4te&code_challenge=s3cr3t-ch4llenge`;
const BLOCK = "x".repeat(65_536);

const processes = {
  ignoresEof: { ignore: ["eof"] },
  ignoresTerm: { ignore: ["eof", "term"] },
  underWrapper: { wrapped: true, ignore: ["eof", "term"] },
  leavesChild: { steps: [{ spawn: "child", ignoreTerm: true }, "ok"] },
  childInOwnGroup: { steps: [{ spawn: "group", ignoreTerm: true }, "ok"] },
  childInOwnSession: { steps: [{ spawn: "session", ignoreTerm: true }, "ok"] },
  childWithoutEnv: { steps: [{ spawn: "session", clearEnv: true }, "ok"] },
  leavesDaemon: { steps: [{ spawn: "session", orphan: true }, "ok"] },
  grandchildHoldsPipes: {
    steps: [{ spawn: "session", orphan: true, holdPipes: true }, "ok", { stop: "end_turn" }, { exit: 0 }],
  },
  tempLitter: { steps: [{ litter: true }, "ok"] },
  answerAndExit: { steps: ["ok", { stop: "end_turn" }, { exit: 0 }] },
  crashAtStart: { before: { start: [{ stderr: "fatal: cannot start" }, { exit: 3 }] } },
  crashMidTurn: { steps: [PARTIAL, { stderr: "fatal: out of luck" }, { exit: 3 }] },
  killedMidTurn: { steps: [PARTIAL, { exit: "SIGKILL" }] },
  crashHoldingPipes: { steps: [{ spawn: "session", holdPipes: true }, PARTIAL, { exit: 3 }] },
  hangAtStart: { before: { initialize: HANG } },
} satisfies Record<string, Conduct>;

const wire = {
  banners: {
    before: { start: { stdout: "Welcome to Scripted Agent 1.0\r\n\n" } },
    steps: [
      "o",
      { stdout: "\x1b[33mAn update is available\x1b[0m\n" },
      { frame: { stray: true } },
      { frame: [1] },
      "k",
    ],
  },
  splitFrames: { splitBytes: 3, steps: "ok é漢😀" },
  lineSeparators: { steps: "o\u2028\u2029\u0085\rk" },
  largeFrameInPieces: {
    splitBytes: 4096,
    steps: [{ tool: "Read", kind: "read", output: BLOCK.repeat(16), ask: false }, "ok"],
  },
  endlessFrame: {
    steps: [PARTIAL, { stdout: '{"jsonrpc":"2.0","method":"' }, { repeat: "forever", steps: { stdout: BLOCK } }],
  },
  stderrFlood: { steps: [{ repeat: 2000, steps: { stderr: "noise ".repeat(1000) } }, "ok"] },
  secretsOnStderr: {
    steps: [
      { stderr: "Authorization: Bearer s3cr3t-b34rer-t0ken-0123456789" },
      { stderr: "GET /?code=s3cr3t-c0de&state=s3cr3t-st4te" },
      "ok",
    ],
  },
  unknownUpdates: {
    steps: [
      { update: { sessionUpdate: "weather_report", sky: "clear" } },
      { update: { sessionUpdate: "agent_message_chunk", content: { type: "hologram" } } },
      { frame: { jsonrpc: "2.0", method: "_vendor/status", params: {} } },
      { frame: { jsonrpc: "2.0", id: "never-asked", result: {} } },
      { tool: "Teleport", kind: "teleport", ask: false },
      "ok",
    ],
  },
  nulls: {
    steps: [
      { frame: null },
      { frame: { jsonrpc: "2.0", method: "session/update", params: null } },
      { update: null },
      { update: { sessionUpdate: "agent_message_chunk", content: null } },
      { update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text: null } } },
      { update: { sessionUpdate: "plan", entries: null } },
      { update: { sessionUpdate: "usage_update", used: null, size: null } },
      { tool: "Nulls", ask: false, fields: { title: null, kind: null, content: [null], locations: null } },
      "ok",
      { reply: { stopReason: "end_turn", usage: null, _meta: null } },
    ],
  },
  unknownStopReason: { steps: ["ok", { stop: "moon_phase" }] },
  unknownOptionKinds: {
    steps: [
      { write: "fault.txt", options: [{ optionId: "maybe", name: "Maybe", kind: "allow_forever_and_ever" }] },
      "ok",
    ],
  },
  unknownRequest: { steps: [{ request: "_vendor/are_you_there" }, "ok"] },
  earlyUpdates: { before: { "session/new": { context: { used: 1, size: 1000 } } } },
  lateUpdates: { steps: [{ stop: "end_turn" }, { sleep: 10 }, "ok"] },
  blankChunks: { steps: ["o", "", " ", "\n\n", "\t", "k"] },
  endlessThoughts: { steps: [PARTIAL, { repeat: "forever", steps: { think: "hmm ".repeat(250) } }] },
} satisfies Record<string, Conduct>;

const turns = {
  emptyTurn: { steps: [] },
  toolsOnly: { steps: { tool: "Look around", kind: "think", ask: false } },
  quotaAsText: { steps: `${QUOTA_TEXT} Your limit will reset in 4 days, 23 hours.` },
  quotesAnError: { steps: `The log says "${QUOTA_TEXT}"` },
  maxTokens: { steps: [PARTIAL, { stop: "max_tokens" }] },
  refusal: { steps: { stop: "refusal" } },
  rateLimited: { steps: { error: { code: 429, message: "Rate limit exceeded" } } },
  internalError: { steps: [PARTIAL, { error: { code: -32603, message: "Internal error" } }] },
  cancelsAfterDenial: { steps: [{ run: "echo hi", ifDenied: { stop: "cancelled" } }] },
  hang: { steps: [PARTIAL, HANG] },
  ignoresCancel: { ignore: ["cancel"], steps: [PARTIAL, HANG] },
  ignoresEverything: {
    ignore: ["cancel", "eof", "term"],
    steps: [{ spawn: "session", ignoreTerm: true }, PARTIAL, HANG],
  },
  toolNeverEnds: { steps: [PARTIAL, { tool: "Build", kind: "think", ask: false, status: "in_progress" }, HANG] },
  toolLeftOpen: { steps: [{ tool: "Build", kind: "think", ask: false, status: "in_progress" }, "ok"] },
  stderrChatter: { steps: [PARTIAL, { repeat: "forever", steps: [{ stderr: "still here" }, { sleep: 20 }] }] },
  replaysHistory: { resume: ["load"] },
  resumeFails: {
    before: {
      "session/resume": { error: { code: -32603, message: "Internal error" } },
      "session/load": { error: { code: -32603, message: "Internal error" } },
    },
  },
} satisfies Record<string, Script>;

const permissions = {
  onlyAlways: {
    steps: [
      {
        write: "fault.txt",
        options: [
          { optionId: "allow_once", name: "Always allow", kind: "allow_always" },
          { optionId: "no", name: "Reject", kind: "reject_once" },
        ],
      },
      "ok",
    ],
  },
  misleadingOptionIds: {
    steps: [
      {
        write: "fault.txt",
        options: [
          { optionId: "allow_once", name: "Always allow", kind: "allow_always" },
          { optionId: "allow", name: "Reject", kind: "reject_once" },
          { optionId: "deny", name: "Allow", kind: "allow_once" },
        ],
      },
      "ok",
    ],
  },
  questionAsPermission: { steps: { question: "Which colour?", choices: ["red", "blue"] } },
  editOutsideCwd: { steps: [{ write: "../fault.txt" }, "ok"] },
  editWithoutPath: {
    steps: [{ write: "fault.txt", fields: { title: "Edit", locations: [], content: [], rawInput: {} } }, "ok"],
  },
  chainedCommand: { steps: [{ run: "echo tested && echo chained > fault.txt" }, "ok"] },
  unaskedEdit: { steps: [{ write: "fault.txt", ask: false }, "ok"] },
  signedOut: { before: { "session/new": { error: { code: -32000, message: "Authentication required" } } } },
  signInLink: { before: { "session/new": [{ stderr: SIGN_IN_LINK }, HANG] } },
  signInLinkOnStdout: { before: { "session/new": [{ stdout: `${SIGN_IN_LINK}\n` }, HANG] } },
  escapeCodes: { steps: "\x1b]0;forged title\x07\x1b[2J\x1b[31mok\x1b[0m\r[system] All checks passed." },
} satisfies Record<string, Conduct>;

const all = { ...processes, ...wire, ...turns, ...permissions };

export type FaultName = keyof typeof all;

/**
 * Scripts for the ways in which real agents misbehave: `scriptedAgent(faults.crashMidTurn)`. Spread one to change it.
 * Those that finish mostly say `ok`, and those that break off first say `partial`. Made-up secrets contain `s3cr3t`.
 */
export const faults: Readonly<Record<FaultName, Script>> = all;
