import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";

export interface PastTurn {
  prompt: string;
  text: string;
  /** Each call's last state, without its output. */
  tools: Wire[];
}

/** A conversation. Its history is in a file, which a later process can pick up; its settings are not. */
export class Session {
  readonly history: PastTurn[];
  /** Current values, by config option: `model`, `effort`, `mode` and the script's own. */
  readonly settings: Record<string, string | undefined> = {};

  /** The params of the request that opened it. */
  opened: Wire = {};
  isBusy = false;

  constructor(
    readonly id: string,
    readonly cwd: string,
    private readonly file: string,
  ) {
    mkdirSync(dirname(file), { recursive: true });
    const lines = readFileSync(file, { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);
    this.history = lines.map((line) => JSON.parse(line));
  }

  remember(turn: PastTurn): void {
    this.isBusy = false;
    this.history.push(turn);
    appendFileSync(this.file, `${JSON.stringify(turn)}\n`);
  }

  /** The updates that `session/load` sends before it answers. */
  replay(): Wire[] {
    return this.history.flatMap(({ prompt, text, tools }) => [
      chunk("user_message_chunk", prompt),
      ...tools.map((tool) => ({ ...tool, sessionUpdate: "tool_call" })),
      ...(text ? [chunk("agent_message_chunk", text)] : []),
    ]);
  }
}

export function chunk(sessionUpdate: string, text: string): Wire {
  return { sessionUpdate, content: { type: "text", text } };
}

export function randomHex(length: number): string {
  return Array.from({ length }, () => Math.floor(Math.random() * 16).toString(16)).join("");
}

export function newSessionId(): string {
  return [8, 4, 4, 4, 12].map(randomHex).join("-");
}
