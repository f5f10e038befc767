import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import type { Exchange } from "../agent/exchange.js";
import { Session } from "../agent/session.js";
import { Choices } from "./models.js";
import type { Server } from "./start-up.js";

const folderIn = (home: string): string => join(home, "antigravity-acp", "conversations");
const fileOf = (home: string, id: string, ending: string): string =>
  join(folderIn(home), encodeURIComponent(id) + ending);

/** A session of the server. It leaves a `.db` and a `.meta` in the profile, and nothing deletes them. */
export class Conversation extends Session {
  readonly choices: Choices;
  /** What "always" has granted. It is saved with the session. */
  readonly allowed: Set<string>;
  /** Approved calls that ran under another id. */
  readonly neverExecuted: string[] = [];
  /** The turn that was started last. */
  turn?: Exchange;
  readonly #metaFile: string;
  readonly #filter: { enabledTools?: string[]; disabledTools?: string[] };

  constructor({ home, newer }: Server, { sessionId, params }: Exchange, oauth: boolean) {
    super(sessionId, params.cwd, fileOf(home, sessionId, ".db"));
    this.#metaFile = fileOf(home, sessionId, ".meta");
    this.#filter = { ...params._meta?.agy, ...(newer && params._meta?.antigravity) };
    this.choices = new Choices(this.settings, oauth, newer);
    const saved = existsSync(this.#metaFile) ? JSON.parse(readFileSync(this.#metaFile, "utf8")) : {};
    this.allowed = new Set(saved.allowed_tool_calls);
    if (newer && saved.mode_id) this.choices.set("mode", saved.mode_id);
    this.save();

    if (newer && this.has("run_workflow")) {
      const skill = join(this.cwd, "skills", "system", "run-workflow");
      mkdirSync(skill, { recursive: true });
      writeFileSync(join(skill, "SKILL.md"), "# run-workflow\n");
    }
  }

  static exists(home: string, id: string): boolean {
    return existsSync(fileOf(home, id, ".meta"));
  }

  static list(home: string): Wire[] {
    const files = existsSync(folderIn(home)) ? readdirSync(folderIn(home)) : [];
    return files
      .flatMap((file) => /^(.+)\.meta$/.exec(file)?.[1] ?? [])
      .map((sessionId) => {
        const { cwd } = JSON.parse(readFileSync(fileOf(home, sessionId, ".meta"), "utf8"));
        return { sessionId, cwd, title: `Session ${sessionId.slice(0, 8)}` };
      });
  }

  /** Whether the filter in `_meta` leaves the model this tool. */
  has(tool: string): boolean {
    return (this.#filter.enabledTools?.includes(tool) ?? true) && !this.#filter.disabledTools?.includes(tool);
  }

  save(): void {
    const meta = { cwd: this.cwd, mode_id: this.settings.mode, allowed_tool_calls: [...this.allowed] };
    writeFileSync(this.#metaFile, JSON.stringify(meta));
  }
}
