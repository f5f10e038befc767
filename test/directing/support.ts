import { start } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";

export function setUp(script) {
  const { cwd, env, home } = sandbox();
  const agent = scriptedAgent(script);
  const begin = (request = {}) => start(agent, { prompt: "go", cwd, env, ...request });
  return { agent, cwd, env, home, begin, ask: (request = {}) => begin(request).wait() };
}
