// From a task to a landed change, with a sandbox, a worktree and the installed dependencies, beside Sandcastle.
// On both sides the agent is a shell script that reads a dependency and adds a line to a file.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as sandcastle from "@ai-hero/sandcastle";
import { bwrap } from "@ai-hero/sandcastle/sandboxes/bwrap";
import { custom, run } from "../../dist/index.js";
import { compare, scratchFolder, timesAsFast } from "../measure.mjs";

process.env.HOME = scratchFolder();
writeFileSync(join(process.env.HOME, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.invalid\n");
const WORK = "cat node_modules/p0/d0/0.js >/dev/null && echo work >> log.txt";

const ours = custom({
  command: [
    "/bin/sh",
    "-c",
    `answer() { read -r line; eval "$2"; id=\${line#*'"id":'}; echo "{\\"jsonrpc\\":\\"2.0\\",\\"id\\":\${id%%[,\\}]*},\\"result\\":$1}"; }
    SAY='{"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"ok"}}}}'
    answer '{"protocolVersion":1}'; answer '{"sessionId":"s"}'; answer '{"stopReason":"end_turn"}' '${WORK}; echo "$SAY"'`,
  ],
});
const theirs = {
  name: "shell",
  env: {},
  captureSessions: false,
  buildPrintCommand: () => ({ command: `${WORK} && git commit -qam Work && echo ok` }),
  parseStreamLine: (text) => [{ type: "text", text }],
};

// A bubblewrap without overlays, as Debian 12 has.
const { PATH } = process.env;
const older = scratchFolder();
const real = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
writeFileSync(join(older, "bwrap"), `#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec ${real} "$@"\n`, {
  mode: 0o755,
});

/** 300 files of source, and packages of 20 files of 8 kB each. */
function repositoryWith(dependencyFiles) {
  const cwd = scratchFolder();
  const write = (file, text) => {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), text);
  };
  const textOf = (index) => `export const value${index} = ${index};\n`.repeat(280);
  for (let index = 0; index < 300; index++) write(`src/d${index % 20}/${index}.js`, textOf(index));
  for (let index = 0; index < dependencyFiles; index++) {
    write(`node_modules/p${Math.floor(index / 20)}/d${index % 2}/${index}.js`, textOf(index));
  }
  write(".gitignore", "node_modules\n.sandcastle\n");
  write("log.txt", "");
  execFileSync("sh", ["-c", "git init -q && git add . && git commit -qm First"], { cwd });
  return cwd;
}

for (const files of [10_000, 100_000]) {
  const cwd = repositoryWith(files);
  const timed =
    (land, searched = PATH) =>
    async () => {
      const before = readFileSync(join(cwd, "log.txt"), "utf8");
      process.env.PATH = searched;
      const start = performance.now();
      await land();
      const ms = performance.now() - start;
      assert.equal(readFileSync(join(cwd, "log.txt"), "utf8"), `${before}work\n`);
      execFileSync("git", ["commit", "-qam", "Landed", "--allow-empty"], { cwd });
      return { ms };
    };
  const land = async () => {
    const { error, worktree } = await run(ours, { prompt: "Work", cwd, allow: "workspace", apply: true });
    assert.deepEqual([error, worktree], [undefined, undefined]);
  };
  // It prints a banner for each run.
  const quietly = async (work) => {
    const { log } = console;
    console.log = () => {};
    await work().finally(() => Object.assign(console, { log }));
  };
  const options = {
    cwd,
    agent: theirs,
    prompt: "Work",
    copyToWorktree: ["node_modules"],
    branchStrategy: { type: "merge-to-head" },
  };
  await compare(
    `A landed change, with ${files.toLocaleString("en")} files of dependencies`,
    {
      "acp-subagents": timed(land),
      "acp-subagents, no overlay": timed(land, `${older}:${PATH}`),
      sandcastle: timed(() => quietly(() => sandcastle.run({ ...options, sandbox: bwrap() }))),
    },
    { runs: files > 10_000 ? 3 : 9, goals: [timesAsFast(3, "sandcastle")] },
  );
}
