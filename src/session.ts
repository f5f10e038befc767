import type { AgentInfo, Choice } from "./acpclient/adapter.js";
import { rethrow, toFailure } from "./acpclient/errors.js";
import { withinTotalLimit } from "./acpclient/limits.js";
import { suits } from "./acpclient/process/launch.js";
import type { AnyInputs, CheckedTurn, ProcessOptions, SessionOptions, TurnRequest } from "./acpclient/request.js";
import { type Result, unstartedResult } from "./acpclient/result.js";
import { openLiveSession } from "./acpclient/session/open.js";
import { playRounds } from "./acpclient/turn/rounds.js";
import { createTurn, type Turn, type TurnIo } from "./acpclient/turn/turn.js";
import { onAbort, unlessAborted } from "./acpclient/waiting.js";
import { type AgentRef, resolveAgent } from "./adapters/index.js";
import { checkSessionOptions, checkTurn } from "./request/check-request.js";
import { withTools } from "./tools/index.js";
import { Stay } from "./worktree/stay.js";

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

/** Opens a session for several turns. Rejects with a `SubagentError`. Close it, or use `await using`. */
export function openSession<Inputs = AnyInputs>(
  agent: AgentRef,
  options: SessionOptions<Inputs> = {},
): Promise<Session> {
  return open(agent, options as SessionOptions).catch(rethrow);
}

async function open(agent: AgentRef, given: SessionOptions): Promise<Session> {
  const resolved = resolveAgent(agent, given?.env);
  const checked = await withTools(checkSessionOptions(given));
  const beginning = Stay.begin(resolved.adapter.name, checked, checked.signal ?? new AbortController().signal);
  const leave = (): Promise<unknown> => {
    checked.toolHost?.close();
    return beginning.then((begun) => begun?.end()).catch(() => {});
  };
  const stay = await beginning.catch((error) => leave().then(() => Promise.reject(error)));
  const options = stay?.move(checked) ?? checked;
  let live = await openLiveSession(resolved, options, { signal: options.signal }).catch(async (error) => {
    await leave();
    throw error;
  });
  const { outlet, agentInfo } = live.connection;
  for (const notice of stay?.notices ?? []) outlet.notice(notice);
  /** We have ended its process, and no other has taken over yet. */
  let isBetweenProcesses = false;
  const { name } = resolved.adapter;
  const turns = new Set<Turn>();
  let queue: Promise<unknown> = Promise.resolve();
  let isLeft = false;
  let closed: Promise<void> | undefined;

  /** Walls and variables are fixed when a process starts, so a turn that needs others goes on in a new one. */
  async function suitProcessTo({ allow, onPermission }: CheckedTurn, signal: AbortSignal): Promise<void> {
    const wanted = { ...options, allow, onPermission };
    const isEnded = !live.connection.alive && !isBetweenProcesses;
    if (closed || isEnded || ((await suits(live.connection.launched, wanted)) && !isBetweenProcesses)) return;
    isBetweenProcesses = true;
    await live.connection.close();
    live = await openLiveSession(resolved, wanted, { signal, outlet, earlier: live });
    isBetweenProcesses = false;
    closeOnAbort();
  }

  async function play(request: CheckedTurn, io: TurnIo): Promise<Result> {
    const outcome = await withinTotalLimit(request, io.signal, (signal) =>
      suitProcessTo(request, signal).then(
        () => playRounds(live, request, { ...io, signal }),
        (error: unknown) => ({ failure: toFailure(error) }),
      ),
    );
    if (!live.connection.alive) await live.connection.ended;
    outlet.attach(undefined);
    const result = await live.takeResult(outcome);
    return stay && !isLeft ? stay.collect(result, request.prompt) : result;
  }

  function start<Output>(request: TurnRequest<Output>): Turn<Output> {
    const own = checkTurn(request, checked);
    const moved = stay?.moveTurn(own) ?? own;
    const earlier = closed ?? queue;
    const turn = createTurn<Output>(name, { ...moved, signal: request.signal }, (io) => {
      const played = unlessAborted(earlier, io.signal).then(
        () => play(moved, io),
        (error: unknown) => ({ ...unstartedResult(name, toFailure(error)), sessionId: live.id }),
      );
      queue = Promise.all([earlier, played]).then(() => void turns.delete(turn));
      return played;
    });
    turns.add(turn);
    return turn;
  }

  function close(): Promise<void> {
    closed ??= Promise.all([...turns].map((turn) => turn.cancel())).then(async () => {
      await live.connection.close();
      isLeft = true;
      await leave();
    });
    return closed;
  }

  function closeOnAbort(): void {
    void live.connection.ended.then(onAbort(options.signal, () => void close()));
  }
  closeOnAbort();

  return {
    get id() {
      return live.id;
    },
    agent: name,
    agentInfo,
    get model() {
      return live.configuration.model;
    },
    get models() {
      return live.configuration.models;
    },
    start,
    run: async (request) => start(request).wait(),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** The models that the agent offers this account, and the one it starts with. Opens a session to find out. */
export async function listModels(
  agent: AgentRef,
  options: ProcessOptions & { signal?: AbortSignal } = {},
): Promise<(Choice & { current: boolean })[]> {
  const session = await openSession(agent, options);
  await session.close();
  return session.models.map((model) => ({ ...model, current: model.id === session.model }));
}
