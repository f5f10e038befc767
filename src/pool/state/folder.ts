// The files of a state folder: one for each task, which only grows, and in which each line is a step of its trail.
import {
  appendFileSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { fingerprint } from "../../acpclient/fingerprint.js";
import { claim, claimsOn, EXPIRY_MS, RENEW_MS } from "../../acpclient/process/claims.js";
import { advance, type Checkpoint, type Step } from "../../acpclient/turn/trail.js";
import { invalid } from "../../request/check-fields.js";

const FORMAT = 1;
/** The watchdog of a host that was killed takes up to this long to end its agents. */
const CLEAN_UP_MS = 1500;
const NEWLINE = 0x0a;

/** Fingerprints of a task: of what it is to do, and of what it is allowed. */
export interface Identity {
  work: string;
  grants: string;
}

export interface TaskRecord {
  /** Absent if nothing is stored. */
  identity?: Identity;
  at: Checkpoint;
  /** Its last line was half written, and is left out. */
  wasTorn: boolean;
  /** Returns once the step is on the disk, together with the files that its result names. */
  append(step: Step, identity?: Identity): void;
}

/** Held by one process at a time. */
export class StateFolder {
  /** When the agents of its last holder are sure to be gone. */
  readonly quietAt: number;
  readonly close: () => void;
  readonly #tasks: string;

  constructor(path: string) {
    this.#tasks = resolve(path, "subagent-tasks");
    try {
      this.#prepare();
      this.close = claim(this.#tasks);
    } catch (error) {
      throw invalid(`Cannot keep state in ${path}: ${messageOf(error)}`, "Name a folder that you may write to.");
    }
    const claims = claimsOn(this.#tasks);
    const live = claims.filter(({ isLive }) => isLive);
    if (live.length > 1) {
      this.close();
      const pid = live.find((one) => one.pid !== process.pid)?.pid ?? process.pid;
      const hint = `Wait for it, or use another folder. If it ran on another machine and has died, try again in ${EXPIRY_MS / 1000} s.`;
      throw invalid(`The state in ${path} is in use by process ${pid}.`, hint);
    }
    const dead = claims.filter(({ isLive }) => !isLive);
    for (const { file } of dead) rmSync(file, { force: true });
    this.quietAt = Math.max(0, ...dead.map(({ ageMs }) => Date.now() - Math.max(0, ageMs - RENEW_MS) + CLEAN_UP_MS));
  }

  /** Throws if the record is damaged in a way that no crash explains, or is of a later format. */
  open(id: string): TaskRecord {
    const file = join(this.#tasks, `${id.replace(/[^\w-]+/g, "_").slice(0, 40)}-${fingerprint(id)}.jsonl`);
    const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
    // A kill leaves the last line without its end. A power cut may also leave zeros in it.
    let length = bytes.lastIndexOf(NEWLINE) + 1;
    const lastStart = bytes.subarray(0, Math.max(0, length - 1)).lastIndexOf(NEWLINE) + 1;
    if (bytes.includes(0, lastStart) && length === bytes.length) length = lastStart;
    const wasTorn = length < bytes.length;
    let isOpened = false;
    const append: TaskRecord["append"] = (step, identity) => {
      try {
        for (const changed of step.result?.changedFiles ?? []) flush(changed);
        if (!isOpened) this.#prepare();
        const line = `${JSON.stringify({ ...(identity && { format: FORMAT, id, ...identity }), ...step })}\n`;
        const handle = openSync(file, "a", 0o600);
        try {
          ftruncateSync(handle, length);
          appendFileSync(handle, line);
          fsyncSync(handle);
        } finally {
          closeSync(handle);
        }
        length += Buffer.byteLength(line);
        if (!isOpened) flush(this.#tasks);
        isOpened = true;
      } catch (error) {
        const message = `Cannot store the task's state in ${file}: ${messageOf(error)}`;
        throw new SubagentError("internal_error", message, "Mend that, and run it again.");
      }
    };
    return { ...parse(bytes.toString("utf8", 0, length), file), wasTorn, append };
  }

  #prepare(): void {
    // Without this, a folder inside a repository would go into each worktree.
    if (mkdirSync(this.#tasks, { recursive: true, mode: 0o700 })) writeFileSync(join(this.#tasks, ".gitignore"), "*\n");
  }
}

function parse(text: string, file: string): Pick<TaskRecord, "identity" | "at"> {
  const at: Checkpoint = {};
  let identity: Identity | undefined;
  for (const line of text.split("\n").filter((one) => one.trim())) {
    try {
      const { format, id: _, work, grants, ...step } = JSON.parse(line.trim());
      if (format > FORMAT) throw new Error(`it has format ${format}, and this release reads ${FORMAT}`);
      if (format) identity = { work, grants };
      if (!identity) throw new Error("its first line is missing");
      advance(at, step);
    } catch (error) {
      const hint = "Update acp-subagents if that is the cause. To run the task afresh, delete that file.";
      throw invalid(`Cannot read ${file}, so the task was not run: ${messageOf(error)}.`, hint);
    }
  }
  return { identity, at };
}

/** As far as that can be done: a changed file may be gone, and Windows cannot flush a folder. */
function flush(path: string): void {
  let handle: number | undefined;
  try {
    handle = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    fsyncSync(handle);
  } catch {
    // See above.
  } finally {
    if (handle !== undefined) closeSync(handle);
  }
}
