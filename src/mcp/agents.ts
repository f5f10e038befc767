import { type AgentRef, custom, doctor, type Env, oneLine } from "../index.js";

/** By the name that a model gives. */
export type Agents = ReadonlyMap<string, AgentRef>;

/** The named agents, or else all known ones, and `custom` if it has a command. Rejects if a name is no agent's. */
export async function offeredAgents(
  names: string[] | undefined,
  command: string | undefined,
  env?: Env,
): Promise<Agents> {
  const own = command === undefined ? undefined : custom({ command });
  const refs = names?.filter((name) => name !== "custom" || !own) ?? [undefined];
  const found = (await Promise.all(refs.map((ref) => doctor(ref, { env })))).flat();
  const agents = new Map<string, AgentRef>(found.map(({ agent }) => [agent, agent]));
  return own ? agents.set("custom", own) : agents;
}

/** A line for each agent, on whether it can run now. */
export async function describeAgents(agents: Agents, env?: Env): Promise<string[]> {
  const found = (await Promise.all([...agents.values()].map((ref) => doctor(ref, { env })))).flat();
  return found.map(({ agent, state, detail, hint = "" }) => {
    if (state === "ready") return `- ${agent}: ready`;
    if (state === "unknown") return `- ${agent}: worth a try. ${oneLine(detail, 400)}`;
    return `- ${agent}: ${state.replace("_", " ")}. The user can mend it: ${oneLine(hint || detail, 400)}`;
  });
}
