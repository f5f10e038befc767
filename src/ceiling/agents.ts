import { type AgentRef, doctor, type Env, oneLine } from "../index.js";

/** By the name that a model gives. */
export type Agents = ReadonlyMap<string, AgentRef>;

/** These agents, where `undefined` stands for all known ones. Rejects if a name is no agent's. */
export async function offeredAgents(refs: (AgentRef | undefined)[] = [undefined], env?: Env): Promise<Agents> {
  const entriesOf = async (ref: AgentRef | undefined): Promise<[string, AgentRef][]> =>
    typeof ref === "object" ? [[ref.name, ref]] : (await doctor(ref, { env })).map(({ agent }) => [agent, agent]);
  return new Map((await Promise.all(refs.map(entriesOf))).flat());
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
