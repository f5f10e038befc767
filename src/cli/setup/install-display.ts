import {
  doctor,
  formatDuration,
  type Installed,
  type InstallOptions,
  type InstallProgress,
  install,
  login,
} from "../../index.js";
import { isTerminal } from "../output.js";
import { say } from "./say.js";

const BAR_CELLS = 24;
const REDRAW_MS = 100;
/** Where the bar cannot be redrawn, as in a CI log. */
const LOG_LINE_MS = 10_000;

/** Installs, with progress and the outcome on stderr. */
export async function installAndShow(agent: string, options: InstallOptions): Promise<Installed> {
  const live = isTerminal(process.stderr);
  const bar = live ? (await import("log-update")).createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  let [startedAt, shownAt] = [0, 0];

  function onProgress(progress: InstallProgress): void {
    const now = performance.now();
    if (progress.type === "download") {
      if (now - shownAt < (bar ? REDRAW_MS : LOG_LINE_MS)) return;
      shownAt = now;
      (bar ?? say)(downloadLine(progress, now - startedAt));
      return;
    }
    bar?.clear();
    if (progress.type === "unpack") bar?.("Unpacking");
    else if (progress.type === "waiting") say("Waiting for another installer to finish");
    else if (progress.type === "retry") say(`Trying again, as ${progress.reason}`);
    else {
      say(`Installing ${agent} ${progress.version} from ${progress.source}`);
      [startedAt, shownAt] = [now, bar ? 0 : now];
    }
  }

  const installed = await install(agent, { ...options, onProgress }).finally(() => bar?.clear());
  const { version, previousVersion, dir, verified, sha256 } = installed;
  const replaced = previousVersion && previousVersion !== version ? `, in place of ${previousVersion}` : "";
  if (installed.status === "up_to_date") say(`${installed.agent} ${version} is already up to date in ${dir}`);
  else say(`Installed ${installed.agent} ${version} in ${dir}${replaced}`);
  if (verified === "checksum") say(`SHA-256 verified: ${sha256}`);
  if (verified === "no") say(`The download is unverified, as the registry gives no checksum. Its SHA-256: ${sha256}`);
  return installed;
}

function downloadLine({ receivedBytes, totalBytes }: InstallProgress & { type: "download" }, ms: number): string {
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  const speed = `${megabytes((receivedBytes / ms) * 1000)} MB/s`;
  if (!totalBytes) return `${megabytes(receivedBytes)} MB, ${speed}`;
  const share = receivedBytes / totalBytes;
  const cells = "#".repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, "-");
  const left = formatDuration(Math.ceil((ms / share - ms) / 1000) * 1000);
  return `[${cells}] ${megabytes(receivedBytes)} of ${megabytes(totalBytes)} MB, ${speed}, ${left} left`;
}

export async function showNextStep({ agent, dir, command }: Installed): Promise<void> {
  // An agent of the registry is known by its id only once it is in its default folder.
  const [report] = await doctor(agent).catch(() => []);
  const line = command.map((word) => (/[\s'"]/.test(word) ? JSON.stringify(word) : word)).join(" ");
  if (report?.source !== dir) say(`\`subagent run ${agent}\` does not use this copy. Its command: ${line}`);
  else if (report.state === "signed_out") say(`Next: subagent login ${agent}`);
  else say(`Next: subagent run ${agent} "<task>"`);
}

/** For `run --install`. A new user's key is selected too, as Antigravity ignores it until then. */
export async function installForRun(name: string, signal: AbortSignal): Promise<void> {
  const { agent } = await installAndShow(name, { signal });
  if (agent !== "agy" || (await doctor(agent))[0]?.state !== "signed_out") return;
  // It never switches a selected method. Where it cannot help, the run that follows says what is missing.
  const outcome = await login(agent, { signal }).catch(() => undefined);
  if (outcome?.changed) say(`Selected ${outcome.method} in ${outcome.settingsFile}`);
}
