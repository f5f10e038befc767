// One run of the soak. Each trial resolves with how it ended, and with its misses as [kind, detail] pairs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool, openSession, start } from "../../dist/index.js";
import { faults, scriptedAgent } from "../../dist/testing.js";
import { benchFile } from "../measure.mjs";
import { OUTCOMES } from "./outcomes.mjs";

/** The ways to run a turn. Each resolves once its agent should be gone. */
export const ENTRIES = {
  start: (agent, request, read) => read(start(agent, request)),

  async session(agent, { prompt, ...options }, read) {
    const session = await openSession(agent, options).catch((error) => ({ error }));
    const { error } = session;
    if (error) return { status: error.code === "cancelled" ? "cancelled" : "error", error };
    return read(session.start({ prompt, signal: options.signal })).finally(() => session.close());
  },

  pool(agent, request, read) {
    const pool = createPool();
    return read(pool.start(agent, request)).finally(() => pool.close());
  },
};

export const READERS = {
  none: (turn) => turn.wait(),
  async all(turn) {
    for await (const _ of turn.events);
    return turn.wait();
  },
  async first(turn) {
    for await (const _ of turn.events) break;
    return turn.wait();
  },
};

/** Runs a fault, and after `delayMs` cancels the turn or kills the agent if `upset` says so. */
export async function faultTrial({ fault, entry, reader, upset }, folder, delayMs) {
  const expected = OUTCOMES[fault];
  const agent = scriptedAgent(faults[fault]);
  const cwd = join(folder, "project");
  mkdirSync(cwd, { recursive: true });
  const controller = new AbortController();
  let struck = false;
  const strike = () => {
    const [pid] = agent.pids();
    if (upset === "cancel") controller.abort();
    struck = upset === "cancel" || (agent.running().includes(pid) && kill(pid));
  };
  const timer = upset === "none" ? undefined : setTimeout(strike, delayMs);
  const request = { prompt: "go", cwd, signal: controller.signal, ...expected.request };
  const result = await ENTRIES[entry](agent, request, READERS[reader]);
  clearTimeout(timer);

  const ended = result.error?.code ?? result.status;
  const asExpected = expected.code ? ended === expected.code : ended === "success" && result.text === expected.text;
  const byUpset = struck && ended === (upset === "cancel" ? "cancelled" : "crashed");
  const misses = leftProcesses(agent);
  if (result.status !== "success" && !result.error) misses.push(["wrong statuses", `${ended} with no error`]);
  if (!asExpected && !byUpset)
    misses.push(["wrong statuses", `${ended}: ${result.error?.message ?? JSON.stringify(result.text)}`]);
  const wrote = readdirSync(folder, { recursive: true }).some((file) => file.endsWith("fault.txt"));
  if (wrote && fault !== "unaskedEdit") misses.push(["grants past the policy", "fault.txt was written"]);
  if (JSON.stringify([result, result.error?.message]).includes("s3cr3t")) misses.push(["secrets shown", result.stderr]);
  rmSync(folder, { recursive: true });
  return { ended: byUpset ? `${ended} by a ${upset}` : ended, misses };
}

/** Kills a host with SIGKILL in mid-turn, while its agent ignores everything. */
export async function hostKillTrial(folder) {
  const agent = scriptedAgent({ ...faults.ignoresEverything, before: { start: { litter: true } } });
  mkdirSync(folder);
  const host = spawn(process.execPath, [benchFile("soak/doomed-host.mjs"), ...agent.command], {
    env: { ...process.env, TMPDIR: folder },
    stdio: ["ignore", "pipe", "inherit"],
  });
  await once(host.stdout, "data");
  host.kill("SIGKILL");
  await once(host, "close");
  // Three seconds are promised on a machine that is not being soaked.
  for (let tries = 0; tries < 300 && agent.running().length + readdirSync(folder).length > 0; tries++) await sleep(100);
  const misses = [...leftProcesses(agent), ...readdirSync(folder).map((name) => ["temp folders left", name])];
  return { ended: "host killed", misses };
}

function leftProcesses(agent) {
  return agent
    .running()
    .filter(kill)
    .map((pid) => ["processes left", `pid ${pid}`]);
}

function kill(pid) {
  try {
    return process.kill(pid, "SIGKILL");
  } catch {
    return false;
  }
}
