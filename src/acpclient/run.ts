import type { Agent } from "./adapter.js";
import type { CheckedRequest } from "./check-request.js";
import { toFailure } from "./errors.js";
import { withinStartLimit, withinTotalLimit } from "./limits.js";
import { launch } from "./process/launch.js";
import { type Result, unstartedResult } from "./result.js";
import { Conversation } from "./session/live.js";
import type { TurnIo } from "./turn/turn.js";
import { unlessAborted } from "./waiting.js";
import { Connection } from "./wire/connection.js";

/**
 * Plays one turn in a session of its own, on `warm` or on a new process. Resolves once that process and all that it
 * started are gone, and never rejects. The total limit covers the start too.
 */
export async function runOnce(agent: Agent, request: CheckedRequest, io: TurnIo, warm?: Connection): Promise<Result> {
  let connection = warm;
  const open = async (signal: AbortSignal): Promise<Conversation> => {
    connection ??= new Connection(await launch(agent, request, signal));
    connection.log.listen((event, size) => io.events.push(event, size));
    return unlessAborted(Conversation.open(connection, request), signal);
  };
  try {
    return await withinTotalLimit(request, io.signal, async (signal) => {
      const conversation = await withinStartLimit(request, signal, open);
      return conversation.play(request, { ...io, signal });
    });
  } catch (error) {
    const reason = toFailure(error);
    const result = unstartedResult(agent.adapter.name, connection?.redactor.value(reason, "log") ?? reason);
    return { ...result, stderr: connection?.log.tail ?? "" };
  } finally {
    await connection?.close();
  }
}
