// Large inputs, each also at ten times its size. Starting and stopping the agent is left out, as it would hide growth.
import assert from "node:assert/strict";
import { custom, openSession } from "../../dist/index.js";
import { CLI, execute, FLOOD_AGENT, scaling, scratchFolder, withinTimes } from "../measure.mjs";

const agent = custom({ command: FLOOD_AGENT });
const cwd = scratchFolder();

async function inSession(work) {
  const session = await openSession(agent, { cwd, allow: { commands: ["make"] } });
  const start = performance.now();
  await work(async (prompt) => {
    const turn = session.start({ prompt });
    for await (const _ of turn.events);
    const { error, text } = await turn.wait();
    assert.equal(error, undefined);
    return text;
  });
  const ms = performance.now() - start;
  await session.close();
  return { ms };
}

await scaling("One message frame, in bytes", 8_000_000, (size) =>
  inSession(async (ask) => assert.equal((await ask(`text 1 ${size}`)).length, size)),
);

await scaling("One tool output frame, in bytes", 8_000_000, (size) =>
  inSession(async (ask) => assert.equal(await ask(`tools 1 ${size}`), "ok")),
);

for (const lines of [4000, 40_000]) {
  const goals = [withinTimes(12, `size ${lines.toLocaleString("en")}`)];
  const output = (size) => `output ${size} 79`;
  await scaling(
    "Streamed tool output, in lines of 80 characters",
    lines,
    (size) => inSession(async (ask) => assert.equal(await ask(output(size)), "ok")),
    { goals, runs: 7 },
  );
  await scaling(
    "The same through --json, the command's start included",
    lines,
    async (size) => {
      const start = performance.now();
      const command = FLOOD_AGENT.map((word) => `"${word}"`).join(" ");
      const printed = await execute([
        process.execPath,
        CLI,
        "run",
        "custom",
        "--allow-command=make",
        "--command",
        command,
        "--json",
        output(size),
      ]);
      const ms = performance.now() - start;
      assert.ok(printed.split("\n").length > size);
      return { ms, printedMb: printed.length / 1e6 };
    },
    { goals: [...goals, withinTimes(12, `size ${lines.toLocaleString("en")}`, "printedMb")] },
  );
}

await scaling("One prompt, in bytes", 10_000_000, (size) =>
  inSession(async (ask) => assert.equal(await ask("a prompt.\n".repeat(size / 10)), "ok")),
);

await scaling("Permission requests in one turn", 10_000, (size) =>
  inSession(async (ask) => assert.equal(await ask(`asks ${size}`), String(size))),
);

await scaling("Turns in one session", 1000, (size) =>
  inSession(async (ask) => {
    for (let turn = 0; turn < size; turn++) assert.equal(await ask("hi"), "ok");
  }),
);

await scaling("Turns of history replayed on resume, the agent's start included", 10_000, async (size) => {
  const start = performance.now();
  const session = await openSession(agent, { cwd, resume: `history-${size}` });
  assert.equal((await session.run({ prompt: "hi" })).text, "ok");
  const ms = performance.now() - start;
  await session.close();
  return { ms };
});
