import { existsSync, mkdirSync, writeFileSync, writeSync } from "node:fs";
import { homedir, tmpdir, userInfo } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { Runtime } from "../agent/runtime.js";
import { ARGV0 } from "../executable.js";
import { type AgyServerScript, HARNESS } from "./script.js";

/** One process of the server. */
export interface Server extends Runtime<AgyServerScript> {
  version: string;
  /** Whether it plays a release from 1.4 on. */
  newer: boolean;
  /** The `.gemini` folder. */
  home: string;
  /** Absent when the lookup found none. */
  harness?: string;
}

/** Writes a line to stderr in Google's log format. */
export function glog(text: string, level = "I"): void {
  const [, month, day, time] = /-(\d\d)-(\d\d)T(.+)Z/.exec(new Date().toISOString()) ?? [];
  process.stderr.write(`${level}${month}${day} ${time}000 ${process.pid} server.py:2390] ${text}\n`);
}

/** All that the server does before it reads stdin. It may exit. */
export function startUp(runtime: Runtime<AgyServerScript>): Server {
  const { version = "1.3.0", ignore } = runtime.script;
  const newer = version !== "1.3.0";
  checkFlags(runtime, version);
  const home = resolve(process.env.GEMINI_HOME?.replace(/^~(?=$|\/)/, homedir()) || join(homedir(), ".gemini"));
  const ownHome = userInfo().homedir;
  // The one departure from the original, which would rewrite a real settings file and delete a real token.
  if (home === join(ownHome, ".gemini")) {
    leave(2, `This stand-in will not touch ${home}. Pass \`env: server.signIn()\`, or set GEMINI_HOME or HOME.`, 1);
  }

  if (newer) {
    writeFileSync(join(tmpdir(), `agy_acp_server.log.INFO.${process.pid}`), "Log file created\n");
    const bin = join(homedir(), ".gemini", "antigravity", "bin");
    if (homedir() !== ownHome) {
      mkdirSync(bin, { recursive: true });
      writeFileSync(join(bin, "webm_encoder"), "");
    }
  }
  if (!ignore?.includes("term")) {
    process.once("SIGTERM", () => {
      const frames = "    @     0x55d1c0de0000  (unknown)\n".repeat(40);
      process.stderr.write(
        `*** SIGTERM received; stack trace: ***\n${frames}RAW: Raising signal 15 with default behavior\n`,
      );
    });
  }

  glog("Starting the ACP server");
  const harness = findHarness();
  if (!harness) glog("Localharness not found.", "E");
  return { ...runtime, version, newer, home, harness };
}

function checkFlags({ argv, script }: Runtime<AgyServerScript>, version: string): void {
  const linux = process.platform === "linux";
  const known = ["debug", "notices", "version", ...(linux ? ["uid", "enforce_kernel_ipv6_support"] : [])];
  const flags = argv.flatMap((arg) => /^--?([^=]+)/.exec(arg)?.[1] ?? []);
  const unknown = flags.find((flag) => !known.includes(flag));
  if (unknown) leave(2, `FATAL Flags parsing error: Unknown command line flag '${unknown}'`, 1);
  if (flags.includes("version")) leave(1, `agy_acp_server\nBuilt as a stand-in\nBuild label: ${version}`, 0);
  if (flags.includes("notices")) leave(1, "Third-party notices: none", 0);
  // The original needs the flag only as root. Asking it of everyone lets any user's tests catch its absence.
  if (linux && !argv.includes("--uid=")) leave(2, "Check failed: could not look up group 'nobody'", 134);
  if (script.noIpv6 && !argv.includes("--enforce_kernel_ipv6_support=false")) {
    leave(2, "Check failed: loopback6_ok || !loopback4_ok", 134);
  }
}

function leave(descriptor: 1 | 2, text: string, code: number): never {
  writeSync(descriptor, `${text}\n`);
  process.exit(code);
}

// Beside `argv[0]` means with links unresolved, and a wrong override gets no fallback.
function findHarness(): string | undefined {
  const { ANTIGRAVITY_HARNESS_PATH: override, [ARGV0]: argv0 = "", PATH = "" } = process.env;
  const folders = [dirname(argv0), ...PATH.split(delimiter)];
  return (override ? [override] : folders.map((folder) => resolve(folder, HARNESS))).find(existsSync);
}
