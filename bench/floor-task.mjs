// The least that a command can do with a real agent: node bench/floor-task.mjs <prompt> <program> [args]
// Prints the answer and the time of each step, and kills the agent without waiting for it.
import { spawn } from "node:child_process";
import { floorClient } from "./floor.mjs";

const [text, program, ...args] = process.argv.slice(2);
const agent = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], detached: true });
let answer = "";
const request = floorClient(agent, ({ params }) => {
  if (params?.update?.sessionUpdate === "agent_message_chunk") answer += params.update.content.text;
});
const steps = {};
async function step(name, method, params) {
  const start = performance.now();
  return request(method, params).finally(() => Object.assign(steps, { [name]: performance.now() - start }));
}
await step("initialize", "initialize", { protocolVersion: 1 });
const { sessionId } = await step("session", "session/new", { cwd: process.cwd(), mcpServers: [] });
await step("prompt", "session/prompt", { sessionId, prompt: [{ type: "text", text }] });
process.kill(-agent.pid, "SIGKILL");
console.log(JSON.stringify({ answer, ...steps }));
process.exit();
