import type { ResolvedAdapter } from "../adapter.js";
import { SubagentError, toError } from "../errors.js";
import { withinStartLimit } from "../limits.js";
import { Outlet } from "../outlet/outlet.js";
import { startProcess } from "../process/launch.js";
import type { CheckedSessionOptions } from "../request.js";
import { unlessAborted } from "../waiting.js";
import { Connection } from "../wire/connection.js";
import { LiveSession } from "./live.js";

const MOST_STARTS = 3;

interface Opening {
  signal?: AbortSignal;
  /** A process from `connect`, to use in place of a new one. */
  warm?: Connection;
  outlet?: Outlet;
  /** The session that this one carries on, whose process has ended. */
  earlier?: LiveSession;
}

/** Starts an agent and opens a session on it, with its model and mode set. */
export function openLiveSession(
  resolved: ResolvedAdapter,
  options: CheckedSessionOptions,
  opening: Opening,
): Promise<LiveSession> {
  return connectAnd(resolved, options, opening, async (connection) => {
    const session = new LiveSession(connection, options);
    await (opening.earlier ? session.carryOn(opening.earlier) : session.open(options.resume));
    await session.configuration.apply(options);
    return session;
  });
}

/** Starts an agent, and goes only as far as the handshake. */
export function connect(
  resolved: ResolvedAdapter,
  options: CheckedSessionOptions,
  signal?: AbortSignal,
): Promise<Connection> {
  return connectAnd(resolved, options, { signal }, async (connection) => connection);
}

/** Within the start limit. It rejects only with a `SubagentError`, and then leaves nothing running. */
async function connectAnd<T>(
  resolved: ResolvedAdapter,
  options: CheckedSessionOptions,
  { signal, warm, outlet = warm?.outlet ?? new Outlet() }: Opening,
  finish: (connection: Connection) => Promise<T>,
): Promise<T> {
  let started = warm;
  try {
    return await withinStartLimit(options, signal, async (limited) => {
      for (let starts = 1; ; starts++) {
        const connection = warm ?? new Connection(await startProcess(resolved, options, outlet, limited), outlet);
        started = connection;
        try {
          await unlessAborted(connection.ready, limited);
        } catch (error) {
          const lostRace = toError(error).code === "crashed" && resolved.adapter.lostRace?.test(outlet.stderr);
          if (!lostRace || starts === MOST_STARTS) throw error;
          await connection.close();
          continue;
        }
        return unlessAborted(finish(connection), limited);
      }
    });
  } catch (error) {
    await started?.close();
    outlet.recorder?.close();
    const reason = toError(error);
    const explained = started?.launched.sandbox?.explainFailure(reason, outlet.stderr, true) ?? reason;
    throw outlet.error(explained === reason ? reason : SubagentError.from(explained));
  }
}
