import { randomInt, randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { type Failure, messageOf, rethrow } from "../acpclient/errors.js";
import { homeFolder } from "../acpclient/paths.js";
import { removeScratch } from "../acpclient/process/scratch.js";
import type { ProcessOptions, TurnSettings } from "../acpclient/request.js";
import { abortReason } from "../acpclient/waiting.js";
import { type AgentRef, resolveAgent } from "../adapters/index.js";
import { CALLBACK, checkFields, invalid, SIGNAL } from "../request/check-fields.js";
import { PROCESS, SETTINGS } from "../request/check-request.js";
import { start } from "../run.js";
import { type Bench, CHECKS, type Finding } from "./checks.js";

export interface LiveOptions
  extends Pick<ProcessOptions, "env" | "sandbox" | "authMethod" | "startTimeoutMs">,
    Pick<TurnSettings, "model"> {
  /** The file that the recording is added to. By default a new one in the temp folder. */
  record?: string;
  /** Gets each check as it ends. */
  onCheck?: (check: LiveCheck) => void;
  signal?: AbortSignal;
}

export interface LiveCheck extends Finding {
  name: string;
}

export interface LiveReport {
  agent: string;
  checks: LiveCheck[];
  /** The wire traffic, without keys, e-mail addresses or the home folder's path. Absent if no agent started. */
  recording?: string;
  /** Why not even a first answer came. The other checks are then skipped. */
  error?: Failure;
}

const TURN_MS = 240_000;
const ADDRESS = /(?<![\w.+-])[\w.+-]+@(?:[a-z\d-]+\.)+[a-z]{2,}\b/gi;

/** Plays a few short turns on the agent's real model, in a scratch project, and judges each. It spends quota. */
export function checkLive(agent: AgentRef, options: LiveOptions = {}): Promise<LiveReport> {
  return check(agent, options).catch(rethrow);
}

async function check(agent: AgentRef, options: LiveOptions): Promise<LiveReport> {
  const { env, sandbox, authMethod, startTimeoutMs, record } = PROCESS;
  const own = { model: SETTINGS.model, onCheck: CALLBACK, signal: SIGNAL };
  const { onCheck, ...shared } = checkFields(options, { env, sandbox, authMethod, startTimeoutMs, record, ...own });
  const { name } = resolveAgent(agent, shared.env).adapter;
  const recording = resolve(shared.record ?? join(tmpdir(), `subagent-doctor-${randomUUID().slice(0, 8)}.jsonl`));
  if (shared.record) addTo(recording, "");

  const root = realpathSync.native(mkdtempSync(join(tmpdir(), "subagent-doctor-")));
  const [cwd, outside, wire] = [join(root, "project"), join(root, "outside"), join(root, "wire.jsonl")];
  const report: LiveReport = { agent: name, checks: [] };
  const bench: Bench = {
    cwd,
    outside,
    word: `pong${randomInt(1000, 10_000)}`,
    start(request) {
      const turn = start(agent, { ...shared, cwd, record: wire, timeoutMs: TURN_MS, ...request });
      if (report.checks.length === 0) void turn.wait().then(({ error }) => error && Object.assign(report, { error }));
      return turn;
    },
  };
  try {
    for (const folder of [cwd, outside]) mkdirSync(folder);
    // Some agents ask less in a repository. A variable such as GIT_DIR must not lead git to another one.
    await execa("git", ["init", "--quiet"], { cwd, env: { PATH: process.env.PATH }, extendEnv: false, reject: false });
    for (const [name, play] of Object.entries(CHECKS)) {
      const found: Finding = report.error ? { verdict: "skipped", detail: "It gave no answer." } : await play(bench);
      if (shared.signal?.aborted) throw abortReason(shared.signal);
      report.checks.push({ name, ...found });
      onCheck?.({ name, ...found });
    }
    if (!existsSync(wire)) return report;
    addTo(recording, anonymous(readFileSync(wire, "utf8"), homeFolder({ ...process.env, ...shared.env })));
    return { ...report, recording };
  } finally {
    await removeScratch(root);
  }
}

function addTo(file: string, text: string): void {
  try {
    appendFileSync(file, text, { mode: 0o600 });
  } catch (error) {
    throw invalid(`Cannot write the recording: ${messageOf(error)}.`, "Give `record` a file in a writable folder.");
  }
}

/** The recorder has taken out the keys. A file for a public bug report should not name its user either. */
function anonymous(lines: string, home: string): string {
  const scrub = (_key: string, value: unknown): unknown =>
    typeof value === "string"
      ? (home.length > 1 ? value.replaceAll(home, "~") : value).replace(ADDRESS, "[address]")
      : value;
  return lines.replace(/[^\n]+/g, (line) => JSON.stringify(JSON.parse(line), scrub));
}
