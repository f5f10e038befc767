// One turn against the flood agent through one client: node bench/one-turn.mjs <client> "<prompt>"
// Prints { events, turnMs, taskMs, peakMb }. taskMs adds starting the agent and opening the session to turnMs.
// Neither holds the client's import or its shutdown. With a third argument, the figures are those of that many-th task.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { floorClient, openWith } from "./floor.mjs";
import { FLOOD_AGENT, scratchFolder } from "./measure.mjs";

const [client, text, tasks = 1] = process.argv.slice(2);
const [node, ...args] = FLOOD_AGENT;
const cwd = process.cwd();
const spawnAgent = () => spawn(node, args, { stdio: ["pipe", "pipe", "inherit"] });
let events = 0;
let times;

/** `open` starts the agent and resolves with whatever `turn` needs. */
async function timed(open, turn) {
  const taskStart = performance.now();
  const opened = await open();
  const turnStart = performance.now();
  await turn(opened);
  const end = performance.now();
  times = { turnMs: end - turnStart, taskMs: end - taskStart };
  return opened;
}

async function count(stream) {
  for await (const _ of stream) events++;
}

const clients = {
  async "acp-subagents"() {
    const { custom, openSession } = await import("../dist/index.js");
    const session = await timed(
      () => openSession(custom({ command: FLOOD_AGENT })),
      async (opened) => {
        const turn = opened.start({ prompt: text });
        await count(turn.events);
        const { status, error } = await turn.wait();
        if (status !== "success") throw new Error(error.message);
      },
    );
    await session.close();
  },

  floor: () =>
    timed(
      () => openWith(floorClient(spawnAgent(), () => events++)),
      (prompt) => prompt(text),
    ),

  async sdk() {
    const acp = await import("@agentclientprotocol/sdk");
    const open = () => {
      const { stdin, stdout } = spawnAgent();
      const app = acp.client({ name: "bench" }).onNotification("session/update", () => void events++);
      return new Promise((resolve) => {
        app.connectWith(acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout)), (context) => {
          resolve(openWith((method, params) => context.request(method, params)));
          return new Promise(() => {});
        });
      });
    };
    await timed(open, (prompt) => prompt(text));
  },

  async "acp-factory"() {
    const { AgentFactory } = await import("acp-factory");
    AgentFactory.register("flood", { command: node, args });
    await timed(
      async () => (await AgentFactory.spawn("flood")).createSession(cwd),
      (session) => count(session.prompt(text)),
    );
  },

  async acpx() {
    const { createAcpRuntime, createAgentRegistry, createRuntimeStore } = await import("acpx/runtime");
    const runtime = createAcpRuntime({
      cwd,
      sessionStore: createRuntimeStore({ stateDir: scratchFolder() }),
      agentRegistry: createAgentRegistry({ overrides: { flood: FLOOD_AGENT.map((word) => `"${word}"`).join(" ") } }),
      permissionMode: "approve-reads",
    });
    await timed(
      () => runtime.ensureSession({ sessionKey: "one", agent: "flood", mode: "oneshot" }),
      async (handle) => {
        const turn = runtime.startTurn({ handle, text, mode: "prompt", requestId: "one" });
        await count(turn.events);
        await turn.result;
      },
    );
    await runtime.shutdown();
  },
};

for (let task = 0; task < Number(tasks); task++) {
  events = 0;
  await clients[client]();
}
console.log(JSON.stringify({ events, ...times, peakMb: process.resourceUsage().maxRSS / 1024 }));
// An agent that is still running leaves when its stdin closes.
process.exit();
