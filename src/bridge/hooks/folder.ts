import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { removeScratch } from "../../acpclient/process/scratch.js";
import { startWatchdog } from "../../acpclient/process/watchdog.js";
import { HOOK_TIMEOUT_S } from "../limits.js";
import type { Decide } from "./channel.js";
import { openFifoChannel } from "./fifo-channel.js";
import { openPipeChannel } from "./pipe-channel.js";

const WINDOWS = process.platform === "win32";
const PREFIX = "zz-agy-";

/** A session's throw-away workspace root. It carries the hook into agy, and holds the attachments. */
export interface HookFolder {
  readonly root: string;
  /** Also the hook's name, so that no other hooks.json can stand in for it. */
  readonly name: string;
  readonly attachments: string;
  /** Whether the hook is still what was written. */
  isIntact(): boolean;
  remove(): Promise<void>;
}

export async function createHookFolder(project: string, decide: Decide): Promise<HookFolder> {
  const root = makeRoot(project);
  const name = basename(root);
  const [agents, attachments] = [join(root, ".agents"), join(root, "attachments")];

  // It watches no process. It removes the folder if the bridge is killed.
  const watchdog = startWatchdog(name, root);
  const discard = (): Promise<void> => removeScratch(root).then(watchdog.dismiss);
  try {
    for (const folder of [agents, attachments]) mkdirSync(folder);
    const channel = await (WINDOWS
      ? openPipeChannel(`\\\\.\\pipe\\${name}-${randomUUID()}`, decide)
      : openFifoChannel(root, decide));
    const hook = { type: "command", command: channel.command, timeout: HOOK_TIMEOUT_S };
    const config = JSON.stringify({ [name]: { PreToolUse: [{ matcher: "*", hooks: [hook] }] } });
    const files = Object.entries({ ...channel.files, "hooks.json": config });
    for (const [file, text] of files) writeFileSync(join(agents, file), text, { mode: 0o400 });
    for (const folder of [agents, root]) chmodSync(folder, 0o500);
    return {
      root,
      name,
      attachments,
      isIntact() {
        try {
          return files.every(([file, text]) => readFileSync(join(agents, file), "utf8") === text);
        } catch {
          return false;
        }
      },
      remove() {
        channel.close();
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
  throw new SubagentError("crashed", message, "Point TMPDIR at a writable folder.", { cause });
}
