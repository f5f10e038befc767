import { once } from "node:events";
import { setImmediate as nextTask } from "node:timers/promises";
import type { AgentInfo, Wire } from "../adapter.js";
import { SubagentError, toError } from "../errors.js";
import { IDENTITY } from "../identity.js";
import { formatSize, LIMITS } from "../limits.js";
import type { Outlet } from "../outlet/outlet.js";
import type { Launched } from "../process/launch.js";
import { Sandbox } from "../process/sandbox/sandbox.js";
import type { Exit } from "../process/supervise.js";
import { oneLine } from "../text.js";
import { MAX_DELAY_MS, settlesWithin } from "../waiting.js";
import { Dispatcher, type Requests } from "./dispatcher.js";
import { FrameReader } from "./frames.js";
import { LineSplitter } from "./lines.js";
import { authMethodIds, explainReply, ReplyError, signInHint } from "./replies.js";
import { asString, asWire, asWires } from "./values.js";

const PROTOCOL_VERSION = 1;
const LOG_LINE_LENGTH = 4096;
/** How long the pipes may stay open after the exit, held by a grandchild; and the process after its stdout's end. */
const LAST_WORDS_MS = 250;

/** One running agent and the wire to it. It keeps the host alive only while a caller's deadline does. */
export class Connection {
  readonly dispatcher: Dispatcher;
  /** Resolves when the agent has answered `initialize`, and any `authenticate`. */
  readonly ready: Promise<void>;
  /** Resolves when the agent and all that it started are gone, whatever ended it. */
  readonly ended: Promise<void>;
  capabilities: Wire = {};
  agentInfo: AgentInfo = {};
  canSteer = false;

  #authMethods: Wire[] = [];
  #endedBy: SubagentError | undefined;
  #markEnded!: () => void;
  #exited = false;
  /** An agent that is leaving by itself is still heard, as it may yet report an edit. */
  #deaf = false;

  constructor(
    readonly launched: Launched,
    readonly outlet: Outlet,
  ) {
    const send = (frame: Wire): void => {
      if (this.#endedBy) return;
      outlet.recorder?.frame("client", frame);
      launched.child.stdin.write(`${JSON.stringify(frame)}\n`);
    };
    this.dispatcher = new Dispatcher(send, (error) => this.abort(error));
    this.ended = new Promise((resolve) => {
      this.#markEnded = resolve;
    });
    launched.child.unref();
    void this.#read();
    this.ready = this.#shakeHands();
    this.ready.catch(() => {});
  }

  get alive(): boolean {
    return !this.#endedBy && !this.#exited;
  }

  /**
   * Rejects with a `ReplyError` when the agent refuses, or with whatever ended the connection. What must take effect
   * before the next frame does belongs in `onReply`, which gets nothing for an error.
   */
  request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method],
    onReply?: (result?: Wire) => void,
  ): Promise<Wire> {
    const { adapter } = this.launched;
    return new Promise((resolve, reject) => {
      if (this.#endedBy) throw this.#endedBy;
      this.dispatcher.request(method, params, (reply) => {
        onReply?.(reply?.error ? undefined : reply?.result);
        if (!reply) reject(this.#endedBy);
        else if (!reply.error) resolve(reply.result);
        else reject(new ReplyError(explainReply(adapter, method, reply.error, this.#authMethods), reply.error));
      });
    });
  }

  /** Stops reading stdout, so that the agent blocks until a slow reader has caught up. */
  setPaused(paused: boolean): void {
    if (paused && this.alive) this.launched.child.stdout.pause();
    else this.launched.child.stdout.resume();
  }

  /** Lets the agent leave by itself, then makes sure of it. */
  close(): Promise<void> {
    this.#end(new SubagentError("closed", "The session is closed.", "Open a new one, with `resume` to go on."));
    return this.ended;
  }

  /** Ends the agent without waiting for it to leave. Open and later requests fail with `reason`. */
  abort(reason: unknown): void {
    this.#deaf = true;
    this.#end(toError(reason));
  }

  #end(reason: SubagentError): void {
    if (this.#endedBy) return;
    this.#endedBy = reason;
    this.dispatcher.end();
    this.setPaused(false);
    const { adapter, child, options, servers } = this.launched;
    const limit = Math.min(options.shutdownTimeoutMs ?? LIMITS.shutdownTimeoutMs, MAX_DELAY_MS);
    const eofMs = Math.min(limit / 6, adapter.tidiesWithinMs ?? limit);
    const waits = this.#deaf ? { eofMs: 0, graceMs: limit / 3 } : { eofMs, graceMs: limit - eofMs };
    void Promise.all([child.stop(waits), servers?.close()]).then(() => {
      this.outlet.recorder?.close();
      this.#markEnded();
    });
  }

  async #shakeHands(): Promise<void> {
    const { adapter, launch, options } = this.launched;
    const { name, clientMeta: _meta } = adapter;
    const fs = { readTextFile: false, writeTextFile: false };
    const reply = await this.request("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {
        fs,
        terminal: false,
        elicitation: { form: {} },
        session: { notices: {}, tokenUsage: {} },
        _meta,
      },
      clientInfo: IDENTITY,
    });
    if (Number(reply.protocolVersion ?? PROTOCOL_VERSION) !== PROTOCOL_VERSION) {
      const message = `${name} speaks ACP ${oneLine(JSON.stringify(reply.protocolVersion))}, not ${PROTOCOL_VERSION}.`;
      throw new SubagentError("protocol_error", message, "Update acp-subagents, or use another version of the agent.");
    }
    const info = asWire(reply.agentInfo);
    const stated = asWire(reply.agentCapabilities);
    this.capabilities = launch.amendCapabilities?.(stated) ?? stated;
    this.agentInfo = { name: asString(info.name), version: asString(info.version) };
    this.canSteer = asWire(asWire(reply._meta).steering).supported === true;
    this.#authMethods = asWires(reply.authMethods);
    const methodId = options.authMethod ?? launch.authMethod;
    if (methodId !== undefined) await this.#authenticate(methodId);
  }

  async #authenticate(methodId: string): Promise<void> {
    const { adapter } = this.launched;
    const ids = authMethodIds(this.#authMethods);
    if (!ids.includes(methodId)) {
      const hint =
        ids.length > 0 ? `Set \`authMethod\` to one of: ${oneLine(ids.join(", "))}.` : "Leave out `authMethod`.";
      throw new SubagentError("invalid_request", `${adapter.name} has no sign-in method "${methodId}".`, hint);
    }
    await this.request("authenticate", { methodId }).catch((error: SubagentError) => {
      if (error.code !== "agent_error") throw error;
      throw new SubagentError("auth_required", error.message, signInHint(adapter, this.#authMethods));
    });
  }

  async #read(): Promise<void> {
    const { stdout, stderr, exited } = this.launched.child;
    const frames = new FrameReader(
      (frame, size) => this.#onFrame(frame, size),
      (text) => this.#onLogLine("stdout", text),
    );
    const onStderr = (line: string): void => this.#onLogLine("stderr", line);
    const outLines = new LineSplitter(LIMITS.frame, (line) => frames.read(line), refuseHugeFrame);
    const errLines = new LineSplitter(LOG_LINE_LENGTH + 1, onStderr, onStderr);
    stdout.setEncoding("utf8").on("data", (text: string) => this.#guarded(() => outLines.push(text)));
    stderr.setEncoding("utf8").on("data", (text: string) => this.#guarded(() => errLines.push(text)));

    let exit: Exit | undefined;
    const exitSeen = exited.then((how) => {
      exit = this.launched.sandbox ? Sandbox.exitOf(how) : how;
      this.#exited = true;
      stdout.resume();
    });
    const [outEnded, errEnded] = [stdout, stderr].map((pipe) => once(pipe, "close").catch(() => {}));
    await Promise.race([exitSeen, outEnded]);
    await settlesWithin(Promise.all([exitSeen, outEnded, errEnded]), LAST_WORDS_MS);
    // On a busy host the timer can fire with data still waiting in the pipes.
    await nextTask();
    for (const lines of [outLines, errLines]) this.#guarded(() => lines.end());
    if (!this.#endedBy) this.abort(crashOf(this.launched.adapter.name, exit, this.outlet.stderr));
  }

  // A fault in an adapter, or in our own reading of odd bytes, must end the run and not the host.
  #guarded(read: () => void): void {
    try {
      read();
    } catch (error) {
      this.abort(error);
    }
  }

  #onFrame(frame: Wire, size: number): void {
    this.outlet.recorder?.frame("agent", frame);
    if (this.#deaf || this.dispatcher.receive(frame, size) || this.#endedBy) return;
    this.outlet.log("notice", "Skipped a reply to no request.");
  }

  #onLogLine(from: "stdout" | "stderr", whole: string): void {
    const { outlet, launched } = this;
    const line = whole.length > LOG_LINE_LENGTH ? `${whole.slice(0, LOG_LINE_LENGTH - 1)}…` : whole;
    outlet.recorder?.text(from, line);
    if (from === "stderr") outlet.log("stderr", line);
    else if (line.trim()) outlet.log("notice", `Skipped output that is not ACP: ${line}`);
    if (this.#deaf) return;
    if (from === "stderr") this.dispatcher.receiver?.onStderr(line);
    outlet.notice(launched.sandbox?.noticeInLog(line) ?? launched.adapter.noticeInLog?.(line));
    const reason = !this.#endedBy && launched.adapter.failureInLog?.(line);
    if (reason) this.abort(SubagentError.from(reason));
  }
}

function refuseHugeFrame(): never {
  const message = `The agent sent a frame of more than ${formatSize(LIMITS.frame)}.`;
  throw new SubagentError("too_large", message, "Ask it to write large output to a file.");
}

function crashOf(name: string, exit: Exit | undefined, stderr: string): SubagentError {
  const how = exit?.signal
    ? `was killed by ${exit.signal}`
    : exit
      ? `exited with code ${exit.code}`
      : "closed its output";
  const lastWords = oneLine(stderr.trimEnd().split("\n").slice(-3).join(" ").slice(-400), 400);
  const message = `${name} ${how} before it had finished${lastWords ? `: ${lastWords}` : "."}`;
  return new SubagentError("crashed", message, "Read `stderr` for the cause, then try again.");
}
