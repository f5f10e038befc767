import type { Agent, AgentInfo, Choice } from "../adapter.js";
import { type CheckedSessionOptions, checkTurn } from "../check-request.js";
import { withinStartLimit, withinTotalLimit } from "../limits.js";
import { launch } from "../process/launch.js";
import type { TurnRequest } from "../request.js";
import type { Result } from "../result.js";
import { createTurn, type Turn } from "../turn/turn.js";
import { onAbort, unlessAborted } from "../waiting.js";
import { Connection } from "../wire/connection.js";
import { Conversation } from "./live.js";

/** One conversation with a running agent. An idle session does not keep the host alive. */
export interface Session extends AsyncDisposable {
  /** Pass it as `resume` to go on in another process. */
  readonly id: string;
  readonly agent: string;
  readonly agentInfo: AgentInfo;
  /** The model in use, and those on offer, as far as the agent says. */
  readonly model: string | undefined;
  readonly models: Choice[];
  /** Turns run in the order in which they were started. */
  start<Output = unknown>(request: TurnRequest<Output>): Turn<Output>;
  run<Output = unknown>(request: TurnRequest<Output>): Promise<Result<Output>>;
  /** Cancels its turns, and resolves once the agent and all that it started are gone. */
  close(): Promise<void>;
}

/** Starts an agent and opens a session on it. On failure nothing is left running. */
export async function openAgentSession(agent: Agent, options: CheckedSessionOptions): Promise<Session> {
  let connection: Connection | undefined;
  try {
    return await withinStartLimit(options, options.signal, async (signal) => {
      connection = new Connection(await launch(agent, options, signal));
      return sessionOn(connection, await unlessAborted(Conversation.open(connection, options), signal), options);
    });
  } catch (error) {
    await connection?.close();
    throw error;
  }
}

function sessionOn(connection: Connection, conversation: Conversation, options: CheckedSessionOptions): Session {
  const { name } = connection.agent.adapter;
  const turns = new Set<Turn>();
  let queue: Promise<unknown> = Promise.resolve();
  let closed: Promise<void> | undefined;

  function start<Output>(request: TurnRequest<Output>): Turn<Output> {
    const checked = checkTurn(request, options);
    const earlier = closed ?? queue;
    const turn = createTurn<Output>(name, request.signal, (io) => {
      const played = unlessAborted(earlier, io.signal).then(
        () => withinTotalLimit(checked, io.signal, (signal) => conversation.play(checked, { ...io, signal })),
        (error: unknown) => conversation.unplayed(error),
      );
      queue = Promise.all([earlier, played]).then(() => void turns.delete(turn));
      return played;
    });
    turns.add(turn);
    return turn;
  }

  function close(): Promise<void> {
    closed ??= Promise.all([...turns].map((turn) => turn.cancel())).then(() => connection.close());
    return closed;
  }
  void connection.ended.then(onAbort(options.signal, close));

  return {
    id: conversation.id,
    agent: name,
    agentInfo: connection.agentInfo,
    get model() {
      return conversation.configuration.model;
    },
    get models() {
      return conversation.configuration.models;
    },
    start,
    run: async (request) => start(request).wait(),
    close,
    [Symbol.asyncDispose]: close,
  };
}
