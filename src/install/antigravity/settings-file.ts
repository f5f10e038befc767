import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { asWire, isWire } from "../../acpclient/wire/values.js";
import { type Changes, edited, parse } from "./settings-text.js";

/** Antigravity's settings.json, which is the user's and is shared with their other clients. */
export class SettingsFile {
  #original: Buffer | undefined;
  readonly #file: string;

  constructor(file: string) {
    // It may be a link into a repository of dotfiles.
    this.#file = existsSync(file) ? realpathSync(file) : file;
    this.#original = this.#read();
    if (!isWire(parse(this.#original))) {
      throw new SubagentError("auth_required", `${file} does not hold a JSON object.`, "Mend it, or delete it.");
    }
  }

  /** Leaves the file as it was found, but for `changes`. */
  update(changes: Changes): void {
    this.#write(edited(this.#original, changes));
  }

  /**
   * Runs a sign-in, during which the server needs `during` and itself rewrites the file, without its comments.
   * Afterwards the file is as it was found, with `after` on top if the sign-in succeeded.
   */
  async around(during: Changes, after: Changes, signIn: () => Promise<void>): Promise<void> {
    this.update(during);
    let outcome: Changes = {};
    try {
      await signIn();
      outcome = after;
    } finally {
      this.#adoptOtherEdits(after);
      this.update(outcome);
    }
  }

  /** A sign-in takes minutes. If any other value changed meanwhile, that version is the one to keep. */
  #adoptOtherEdits(ours: Changes): void {
    const [current, found] = [this.#read(), parse(this.#original)];
    if (!current || isDeepStrictEqual(parse(edited(current, ours)), parse(edited(this.#original, ours)))) return;
    const undo = Object.entries(ours).map(([section, values]) => [
      section,
      Object.fromEntries(Object.keys(values).map((key) => [key, asWire(found[section])[key]])),
    ]);
    this.#original = edited(current, Object.fromEntries(undo));
  }

  #read(): Buffer | undefined {
    return existsSync(this.#file) ? readFileSync(this.#file) : undefined;
  }

  #write(bytes: Buffer | undefined): void {
    if (isDeepStrictEqual(bytes, this.#read())) return;
    const draft = `${this.#file}.${process.pid}.tmp`;
    try {
      if (!bytes) return void rmSync(this.#file);
      mkdirSync(dirname(this.#file), { recursive: true });
      writeFileSync(draft, bytes, { mode: statSync(this.#file, { throwIfNoEntry: false })?.mode ?? 0o600 });
      renameSync(draft, this.#file);
    } catch (cause) {
      if (existsSync(draft)) rmSync(draft);
      const message = `Cannot write ${this.#file}: ${messageOf(cause)}`;
      throw new SubagentError("auth_required", message, "Make it writable, or set GEMINI_HOME.", { cause });
    }
  }
}
