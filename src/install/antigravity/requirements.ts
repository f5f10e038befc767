import { existsSync, readFileSync } from "node:fs";
import { SubagentError } from "../../acpclient/errors.js";
import { hostPlatform } from "../registry/release.js";

const CPU_INFO = "/proc/cpuinfo";

/** Without AVX the server dies of SIGILL at start, which is better learnt before a download of 300 MB. */
export function checkProcessor(): void {
  if (hostPlatform() !== "linux-x86_64" || !existsSync(CPU_INFO)) return;
  const flags = /^flags\s*:(.*)$/m.exec(readFileSync(CPU_INFO, "utf8"))?.[1]?.split(/\s+/);
  if (!flags || flags.includes("avx")) return;
  throw new SubagentError(
    "unsupported_platform",
    "Antigravity's server needs a processor with AVX, and this one does not offer it.",
    "In a virtual machine, choose the CPU type `host`; otherwise use another machine or another agent.",
  );
}
