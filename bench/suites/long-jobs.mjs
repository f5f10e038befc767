// What --state and Temporal each add to a task of a batch. The server and its one worker share this machine.
import assert from "node:assert/strict";
import { tsImport } from "tsx/esm/api";
import { ISOLATED } from "../clients.mjs";
import { CLI, compare, execute, FLOOD_AGENT, scratchFolder } from "../measure.mjs";

const { startWorker, temporalServer } = await tsImport("../../e2e/support/temporal.ts", import.meta.url);
const server = await temporalServer();
const command = FLOOD_AGENT.map((word) => `"${word}"`).join(" ");
const worker = await startWorker(["--temporal", server.address, "--command", command], ISOLATED);

try {
  for (const count of [100, 1000]) {
    const batch = async (fields, ...flags) => {
      const input = `${JSON.stringify({ agent: "custom", prompt: "hi", ...fields })}\n`.repeat(count);
      const start = performance.now();
      const output = await execute([process.execPath, CLI, "batch", "-", "--json", ...flags], { ...ISOLATED, input });
      const ms = performance.now() - start;
      assert.equal(output.match(/"answer":"ok"/g).length, count);
      return { ms, msATask: ms / count };
    };
    let state;
    const fresh = () => {
      state = scratchFolder();
      return batch({ command }, "--state", state);
    };
    await fresh();
    await compare(
      `${count} small tasks, four at a time`,
      {
        plain: () => batch({ command }),
        "--state": fresh,
        "--state, all stored": () => batch({ command }, "--state", state),
        "--temporal": () => batch({}, "--temporal", server.address),
      },
      { runs: count > 100 ? 1 : 3, warmups: 0 },
    );
  }
} finally {
  await worker.stop();
  await server.close();
}
