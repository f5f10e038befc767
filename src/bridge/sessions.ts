import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { type AgentContext, RequestError, type ResumeSessionRequest } from "@agentclientprotocol/sdk/unstable";
import type { Choice } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import type { Agy } from "./agy.js";
import { Client } from "./client.js";
import { Conversations, newSessionId } from "./conversations.js";
import { fetchModels } from "./models.js";
import type { Output } from "./output.js";
import { replay } from "./replay.js";
import { Session } from "./session.js";
import { Settings } from "./settings.js";
import { Transcript } from "./transcript.js";

type OpenRequest = Omit<ResumeSessionRequest, "sessionId"> & { sessionId?: string };

/** The sessions of one connection. */
export class Sessions {
  takesNotices = false;
  #models: Promise<Choice[]> | undefined;
  readonly #open = new Map<string, Session>();
  readonly #conversations: Conversations;
  readonly #ending = new AbortController();

  constructor(
    private readonly agy: Agy,
    private readonly output: Output,
  ) {
    this.#conversations = new Conversations(agy.env);
  }

  /** Asked once, unless it fails: the user may sign in and try again. */
  models(): Promise<Choice[]> {
    if (this.#models) return this.#models;
    this.#models = fetchModels(this.agy, this.#ending.signal);
    this.#models.catch(() => {
      this.#models = undefined;
    });
    return this.#models;
  }

  /** Opens a new session, or with `sessionId` an earlier one. */
  async open(request: OpenRequest, context: AgentContext, history?: "replay"): Promise<Session> {
    const conversations = this.#conversations;
    const roots = [request.cwd, ...(request.additionalDirectories ?? [])].map(checkedFolder);
    const cwd = roots[0] as string;
    const conversation = request.sessionId === undefined ? undefined : conversations.resolve(request.sessionId);
    const id = request.sessionId ?? newSessionId();
    // First, because other commands wait for a browser sign-in when agy is signed out.
    const settings = new Settings(await this.models());
    await this.close(id);
    this.#ending.signal.throwIfAborted();

    const client = new Client(id, this.output, context, this.takesNotices);
    const warnings = (request.mcpServers ?? []).map(
      ({ name }) =>
        `The MCP server ${name} was not started: agy's print mode takes servers only from its own settings.`,
    );
    const session = new Session({ agy: this.agy, client, conversations, settings, cwd, roots, conversation, warnings });
    this.#open.set(id, session);
    try {
      await session.open();
    } catch (error) {
      await this.close(id);
      throw error;
    }
    if (history && conversation)
      replay(conversation, new Transcript(conversations.logFolder(conversation)), client, cwd);
    return session;
  }

  find(id: string): Session | undefined {
    return this.#open.get(id);
  }

  get(id: string): Session {
    const session = this.find(id);
    if (!session) throw RequestError.sessionNotFound(id);
    return session;
  }

  async close(id: string): Promise<void> {
    const session = this.find(id);
    await session?.close();
    if (this.find(id) === session) this.#open.delete(id);
  }

  async closeAll(): Promise<void> {
    this.#ending.abort();
    await Promise.allSettled([this.#models, ...[...this.#open.keys()].map((id) => this.close(id))]);
  }
}

function checkedFolder(path: string): string {
  if (isAbsolute(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new SubagentError("invalid_request", `${path} is not a folder.`, "Give the absolute path of one that exists.");
}
