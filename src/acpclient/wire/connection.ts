import { once } from "node:events";
import { setImmediate as nextTask } from "node:timers/promises";
import type { Agent, AgentInfo, Host, Wire } from "../adapter.js";
import { type Failure, failure, SubagentError, toFailure } from "../errors.js";
import { IDENTITY } from "../identity.js";
import { formatSize, LIMITS, withinStartLimit } from "../limits.js";
import { SideLog } from "../outlet/outlet.js";
import type { Redactor } from "../outlet/redactor.js";
import { type Launched, type LaunchOptions, launch } from "../process/launch.js";
import type { Exit } from "../process/supervise.js";
import { oneLine } from "../text.js";
import { MAX_DELAY_MS, settlesWithin, unlessAborted } from "../waiting.js";
import type { Rpc } from "./dispatcher.js";
import { FrameReader } from "./frames.js";
import { LineSplitter } from "./lines.js";
import { explainReply, ReplyError } from "./replies.js";
import { asString, asWire } from "./values.js";

/** Takes what the agent sends unasked. */
export interface Receiver {
  /** The params of a `session/update`, in wire order. `size` is the frame's length. */
  update(params: Wire, size: number): void;
  /** The reply to a request of the agent's, or `undefined` for an unknown method. */
  answer(method: string, params: Wire): unknown;
}

const LOG_LINE_LENGTH = 4096;
/** How long the pipes may stay open after the exit, held by a grandchild; and the process after its stdout's end. */
const LAST_WORDS_MS = 250;

/** Starts an agent and shakes hands with it. On failure nothing is left running. */
export function connect(agent: Agent, options: LaunchOptions, signal?: AbortSignal): Promise<Connection> {
  return withinStartLimit(options, signal, async (limited) => {
    const connection = new Connection(await launch(agent, options, limited));
    try {
      await unlessAborted(connection.ready, limited);
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  });
}

/** One running agent and the wire to it. It keeps the host alive only while a caller's deadline does. */
export class Connection {
  readonly agent: Agent;
  readonly host: Host;
  readonly redactor: Redactor;
  readonly log: SideLog;
  /** Resolves when the agent has answered `initialize`. */
  readonly ready: Promise<void>;
  /** Resolves when the agent and all that it started are gone, whatever ended it. */
  readonly ended: Promise<void>;
  capabilities: Wire = {};
  agentInfo: AgentInfo = {};
  receiver: Receiver | undefined;

  #rpc: Rpc | undefined;
  #failure: Failure | undefined;
  #markEnded!: () => void;
  #exited = false;

  constructor(private readonly launched: Launched) {
    this.agent = launched.agent;
    this.host = launched.host;
    this.redactor = launched.redactor;
    this.log = new SideLog(this.redactor);
    if (launched.notice) this.log.notice(launched.notice);
    this.ended = new Promise((resolve) => {
      this.#markEnded = resolve;
    });
    launched.child.unref();
    void this.#read();
    this.ready = this.#shakeHands();
    this.ready.catch(() => {});
  }

  get alive(): boolean {
    return this.#failure === undefined && !this.#exited;
  }

  /** Rejects with a `ReplyError` when the agent refuses, or with whatever ended the connection. */
  async request(method: string, params: Wire): Promise<Wire> {
    const reply = this.#failure ? undefined : await this.#rpc?.request(method, params).catch(() => undefined);
    if (!reply) throw SubagentError.from(this.#failure ?? failure("protocol_error", "The wire broke.", "Try again."));
    if ("result" in reply) return reply.result;
    const { code, message, data } = reply.error;
    const error = this.redactor.value({ code, message, data }, "log");
    throw new ReplyError(explainReply(this.agent.adapter, method, error), error);
  }

  notify(method: string, params: Wire): void {
    this.#rpc?.notify(method, params);
  }

  /** Stops reading stdout, so that the agent blocks until a slow reader has caught up. */
  setPaused(paused: boolean): void {
    if (paused && !this.#exited) this.launched.child.stdout.pause();
    else this.launched.child.stdout.resume();
  }

  /** Lets the agent leave by itself, then makes sure of it. */
  close(): Promise<void> {
    return this.#end(failure("closed", "The session is closed.", "Open a new one, with `resume` to go on."), true);
  }

  /** Ends the agent without waiting for it to leave. Open and later requests fail with `reason`. */
  abort(reason: Failure): Promise<void> {
    return this.#end(reason, false);
  }

  #end(reason: Failure, patiently: boolean): Promise<void> {
    if (this.#failure) return this.ended;
    this.#failure = this.redactor.value(reason, "log");
    this.#rpc?.end();
    this.setPaused(false);
    const limit = Math.min(this.launched.options.shutdownTimeoutMs ?? LIMITS.shutdownTimeoutMs, MAX_DELAY_MS);
    const eofMs = patiently ? limit / 6 : 0;
    void this.launched.child.stop({ eofMs, graceMs: patiently ? limit - eofMs : limit / 3 }).then(() => {
      this.launched.recorder?.close();
      this.#markEnded();
    });
    return this.ended;
  }

  async #shakeHands(): Promise<void> {
    const { openRpc } = await import("./dispatcher.js");
    this.#rpc = openRpc(
      (frame) => {
        this.launched.recorder?.frame("client", frame);
        this.launched.child.stdin.write(`${JSON.stringify(frame)}\n`);
      },
      (method, params) => this.#answer(method, params),
    );
    const reply = await this.request("initialize", {
      protocolVersion: 1,
      clientCapabilities: {
        fs: { readTextFile: false, writeTextFile: false },
        terminal: false,
        session: { notices: {} },
      },
      clientInfo: IDENTITY,
    });
    const { name, version } = asWire(reply.agentInfo);
    this.capabilities = asWire(reply.agentCapabilities);
    this.agentInfo = { name: asString(name), version: asString(version) };
  }

  async #read(): Promise<void> {
    const { stdout, stderr, exited } = this.launched.child;
    const frames = new FrameReader(
      (frame, size) => this.#onFrame(frame, size),
      (text) => this.#onLogLine("stdout", shorten(text)),
    );
    const onStderr = (line: string): void => this.#onLogLine("stderr", line);
    const outLines = new LineSplitter(
      LIMITS.frame,
      (line) => frames.read(line),
      () => this.#onHugeFrame(),
    );
    const errLines = new LineSplitter(LOG_LINE_LENGTH, onStderr, (start) => onStderr(shorten(`${start} `)));
    stdout.setEncoding("utf8").on("data", (text: string) => this.#guarded(() => outLines.push(text)));
    stderr.setEncoding("utf8").on("data", (text: string) => this.#guarded(() => errLines.push(text)));

    let exit: Exit | undefined;
    const exitSeen = exited.then((how) => {
      exit = how;
      this.#exited = true;
      stdout.resume();
    });
    const [outEnded, errEnded] = [stdout, stderr].map((pipe) => once(pipe, "close").catch(() => {}));
    await Promise.race([exitSeen, outEnded]);
    await settlesWithin(Promise.all([exitSeen, outEnded, errEnded]), LAST_WORDS_MS);
    // On a busy host the timer can fire with data still waiting in the pipes.
    await nextTask();
    this.#guarded(() => {
      outLines.end();
      errLines.end();
    });
    if (!this.#failure) void this.abort(crashOf(this.agent.adapter.name, exit, this.log.tail));
  }

  // A fault in an adapter, or in our own reading of odd bytes, must end the run and not the host.
  #guarded(read: () => void): void {
    try {
      read();
    } catch (error) {
      void this.abort(toFailure(error));
    }
  }

  async #answer(method: string, params: Wire): Promise<unknown> {
    try {
      return await this.receiver?.answer(method, params);
    } catch (error) {
      void this.abort(toFailure(error));
      throw error;
    }
  }

  #onFrame(frame: Wire, size: number): void {
    this.launched.recorder?.frame("agent", frame);
    if (this.#failure) return;
    if (frame.method === "session/update") this.receiver?.update(asWire(frame.params), size);
    else if (frame.id !== undefined && !this.#rpc?.receive(frame)) this.log.notice("Skipped a reply to no request.");
  }

  #onLogLine(from: "stdout" | "stderr", line: string): void {
    this.launched.recorder?.text(from, line);
    if (from === "stderr") this.log.stderr(line);
    else if (line.trim()) this.log.notice(`Skipped output that is not ACP: ${line}`);
    const reason = this.#failure ? undefined : this.agent.adapter.failureInLog?.(line);
    if (reason) void this.abort(reason);
  }

  #onHugeFrame(): void {
    const message = `The agent sent a frame of more than ${formatSize(LIMITS.frame)}.`;
    void this.abort(failure("too_large", message, "Ask it to write large output to a file."));
  }
}

// The word that the cut runs through goes too, since half a secret would not be recognised.
function shorten(line: string): string {
  if (line.length <= LOG_LINE_LENGTH) return line;
  const start = line.slice(0, LOG_LINE_LENGTH - 1);
  return `${start.slice(0, Math.max(start.lastIndexOf(" "), start.lastIndexOf('"'), start.length - 512))}…`;
}

function crashOf(name: string, exit: Exit | undefined, stderr: string): Failure {
  const how = !exit
    ? "closed its output"
    : exit.signal
      ? `was killed by ${exit.signal}`
      : `exited with code ${exit.code}`;
  const lastWords = oneLine(stderr.trimEnd().split("\n").slice(-3).join(" ").slice(-400), 400);
  return failure(
    "crashed",
    `${name} ${how} before it had finished${lastWords ? `: ${lastWords}` : "."}`,
    "Read the tail of its stderr for the cause (`subagent run --verbose` shows all of it), then try again.",
  );
}
