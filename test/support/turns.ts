import { start } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { eventsOf, sandbox } from "./sandbox.js";

/** Plays one turn of a script in a new project folder. */
export async function play(script, request = {}) {
  const agent = scriptedAgent(script);
  const cwd = request.cwd ?? sandbox().cwd;
  const turn = start(agent, { prompt: "go", cwd, ...request });
  const events = await eventsOf(turn);
  return { agent, cwd, events, result: await turn.wait() };
}

export const textsOf = (events, type) => events.filter((event) => event.type === type).map((event) => event.text);

/** Resolves once the turn has sent an event of this type. The reader then leaves. */
export async function firstEvent(turn, type) {
  for await (const event of turn.events) if (event.type === type) return event;
  throw new Error(`The turn ended with no ${type} event: ${JSON.stringify(await turn.wait())}`);
}
