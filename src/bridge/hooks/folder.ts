import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { removeScratch } from "../../acpclient/process/scratch.js";
import { startWatchdog } from "../../acpclient/process/watchdog.js";
import { programCommand } from "../../acpclient/programs.js";
import { HOOK_TIMEOUT_S } from "../limits.js";
import { quoteForSh } from "../quoting.js";
import { type Decide, listenForHooks } from "./channel.js";

const WINDOWS = process.platform === "win32";
const PREFIX = "zz-agy-";
/** Leaves room for the socket's own name within the 104 bytes of a Unix socket's address. */
const MAX_PREFIX_BYTES = 90;

/** A session's throw-away workspace root. It carries the hook into agy, and holds the attachments. */
export interface HookFolder {
  readonly root: string;
  /** Also the hook's name, so that no other hooks.json can stand in for it. */
  readonly name: string;
  readonly attachments: string;
  /** Whether hooks.json is still what was written. */
  isIntact(): boolean;
  remove(): Promise<void>;
}

export async function createHookFolder(project: string, decide: Decide): Promise<HookFolder> {
  const root = makeRoot(project);
  const name = basename(root);
  const [agents, attachments] = [join(root, ".agents"), join(root, "attachments")];
  const address = WINDOWS ? `\\\\.\\pipe\\${name}-${randomUUID()}` : join(root, "gate");
  const { command, files } = hookCommand(address);
  const hook = { type: "command", command, timeout: HOOK_TIMEOUT_S };
  const config = JSON.stringify({ [name]: { PreToolUse: [{ matcher: "*", hooks: [hook] }] } });

  // It watches no process. It removes the folder if the bridge is killed.
  const watchdog = startWatchdog(name, root);
  const discard = (): Promise<void> => removeScratch(root).then(watchdog.dismiss);
  try {
    for (const folder of [agents, attachments]) mkdirSync(folder);
    for (const [file, text] of Object.entries({ ...files, "hooks.json": config })) {
      writeFileSync(join(agents, file), text, { mode: 0o400 });
    }
    const stopListening = await listenForHooks(address, decide);
    for (const folder of [agents, root]) chmodSync(folder, 0o500);
    return {
      root,
      name,
      attachments,
      isIntact() {
        try {
          return readFileSync(join(agents, "hooks.json"), "utf8") === config;
        } catch {
          return false;
        }
      },
      remove() {
        stopListening();
        return discard();
      },
    };
  } catch (error) {
    await discard();
    throw error;
  }
}

/** agy starts commands in the alphabetically first root, so a place that sorts after the project is preferred. */
function makeRoot(project: string): string {
  const prefixes = (WINDOWS ? [tmpdir()] : [tmpdir(), "/var/tmp"])
    .map((parent) => join(parent, PREFIX))
    .filter((prefix) => WINDOWS || Buffer.byteLength(prefix) <= MAX_PREFIX_BYTES)
    .sort((first, second) => Number(second > project) - Number(first > project));
  let cause: unknown;
  for (const prefix of prefixes) {
    try {
      return realpathSync.native(mkdtempSync(prefix));
    } catch (error) {
      cause = error;
    }
  }
  const message = `Could not make a folder for the approval hook: ${messageOf(cause)}`;
  throw new SubagentError("crashed", message, "Point TMPDIR at a writable folder with a short path.", { cause });
}

/** The user's Node settings are left out: they could slow the hook or stop it from starting. */
function hookCommand(address: string): { command: string; files?: Record<string, string> } {
  const words = [...programCommand("agy-hook"), address];
  const settings = ["NODE_OPTIONS=", "NODE_EXTRA_CA_CERTS=", "ELECTRON_RUN_AS_NODE=1"];
  if (!WINDOWS) return { command: `${settings.join(" ")} exec ${words.map(quoteForSh).join(" ")}` };
  // Before 1.5.8 agy cannot run a command that has double quotes in it. Hooks start in the folder of hooks.json.
  const quoted = words.map((word) => `"${word.replaceAll("%", "%%")}"`).join(" ");
  const script = ["chcp 65001 >nul", ...settings.map((setting) => `set "${setting}"`), quoted];
  return { command: ".\\hook.cmd", files: { "hook.cmd": script.map((line) => `@${line}\r\n`).join("") } };
}
