import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import { type Invocation, write } from "./invocation.js";

const DATA = join(homedir(), ".gemini", "antigravity-cli");
const SHORT_CONTENT = 4096;

/** What agy keeps of a conversation: its state, here as JSON in place of SQLite, and its two transcripts. */
export class Conversation {
  readonly id: string;
  readonly state = { prompts: [] as string[], nextStep: 0, modelCalls: 0 };
  readonly artifacts: string;
  readonly transcript: string;
  #late: Wire[] = [];
  #unwritten = "";
  #toolResults = 0;

  /** An unknown id only warns. */
  constructor(
    private readonly agy: Invocation,
    wanted?: string,
  ) {
    const known = wanted !== undefined && existsSync(databaseOf(wanted));
    if (wanted !== undefined && !known) write(2, `warning: conversation "${wanted}" not found\n`);
    this.id = known ? wanted : randomUUID();
    if (known) Object.assign(this.state, JSON.parse(readFileSync(databaseOf(this.id), "utf8")));
    this.artifacts = join(DATA, "brain", this.id);
    this.transcript = join(this.artifacts, ".system_generated", "logs", "transcript_full.jsonl");
  }

  nextStep(): number {
    const step = this.state.nextStep++;
    mkdirSync(dirname(databaseOf(this.id)), { recursive: true });
    writeFileSync(databaseOf(this.id), JSON.stringify(this.state));
    return step;
  }

  record(step: number, source: string, type: string, fields: Wire): void {
    this.#late.push({ step_index: step, source, type, status: "DONE", created_at: new Date(), ...fields });
    if (!this.agy.has("late-transcript")) this.flush();
  }

  flush(): void {
    if (this.agy.has("no-transcript")) return;
    for (const record of this.#late.splice(0)) {
      mkdirSync(dirname(this.transcript), { recursive: true });
      appendFileSync(join(dirname(this.transcript), "transcript.jsonl"), `${JSON.stringify(shortened(record))}\n`);
      this.#unwritten += `${JSON.stringify(record)}\n`;
      if (record.type === "GENERIC") this.#toolResults++;
      if (this.agy.has("short-transcript-first") && this.#toolResults < 2) continue;
      appendFileSync(this.transcript, this.#unwritten);
      this.#unwritten = "";
    }
  }
}

function databaseOf(id: string): string {
  return join(DATA, "conversations", `${id}.db`);
}

function shortened(record: Wire): Wire {
  const content = String(record.content ?? "");
  const encodeAgain = (args: Wire): Wire =>
    Object.fromEntries(Object.entries(args).map(([name, value]) => [name, JSON.stringify(value)]));
  return {
    ...record,
    tool_calls: (record.tool_calls as Wire[] | undefined)?.map((call) => ({
      ...call,
      args: encodeAgain(call.args as Wire),
    })),
    ...(content.length > SHORT_CONTENT && { content: content.slice(0, SHORT_CONTENT), truncated_fields: ["content"] }),
  };
}
