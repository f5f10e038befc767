// What the sandbox adds to a run: in an empty project, and on a machine that is full of what it must look at.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { custom, run } from "../../dist/index.js";
import { addsAtMost, CLI, compare, execute, FLOOD_AGENT, scratchFolder } from "../measure.mjs";

const range = (count) => Array.from({ length: count }, (_, index) => index);
const SECRETS = ".ssh/id .aws/config .kube/config .docker/config.json .gnupg/a .netrc .config/gh/a .config/gcloud/a";
const SETTINGS = ".npmrc .gitconfig .bashrc .profile .bash_history .npm/a .cache/pip/a .cargo/registry/a";
const AGENTS = ".claude/settings.json .codex/config.toml .gemini/settings.json .cursor/a";
const USED_HOME = [
  ...`${SECRETS} ${SETTINGS} ${AGENTS}`.split(" "),
  ...range(30).flatMap((index) => [`.tool${index}/a`, `.config/tool${index}/a`]),
];

function folderWith(files) {
  const folder = scratchFolder();
  for (const file of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), "");
  }
  return folder;
}

function repositoryOf(count) {
  const sources = range(count).map((index) => `packages/p${index % 50}/d${Math.floor(index / 500)}/f${index}.js`);
  const cwd = folderWith([...sources, ...(count > 0 ? [".env", ".vscode/settings.json", ".husky/pre-commit"] : [])]);
  execFileSync("git", ["init", "-q"], { cwd });
  execFileSync("git", ["add", "--ignore-errors", "--", ".", ":!.env"], { cwd });
  return cwd;
}

// An agent with an adapter says where its state is. For any other the sandbox rebuilds the home.
const unknown = custom({ command: FLOOD_AGENT });
const known = { ...unknown, state: ({ env }) => [join(env.HOME, ".flood")] };
const goals = [addsAtMost(25, "no sandbox")];

for (const [title, cwd, HOME] of [
  ["an empty project and home", repositoryOf(0), folderWith([])],
  ["5,000 files in 500 folders, and a home with 80 programs' files", repositoryOf(5000), folderWith(USED_HOME)],
  ["50,000 files in 5,000 folders, and that home", repositoryOf(50_000), folderWith(USED_HOME)],
]) {
  // As in a project that was not written a moment ago.
  await sleep(2000);
  const oneWord = (agent, request) => async () => {
    const { text, sandbox } = await run(agent, { prompt: "hi", cwd, env: { HOME }, ...request });
    assert.deepEqual([text, sandbox], ["ok", request.sandbox === false ? "none" : "bubblewrap"]);
  };
  const contenders = {
    read: oneWord(known, {}),
    workspace: oneWord(known, { allow: "workspace" }),
    "read, an agent with no adapter": oneWord(unknown, {}),
    "no sandbox": oneWord(known, { sandbox: false }),
  };
  await compare(`One word, in a host that has run one before, with ${title}`, contenders, { goals, runs: 21 });
}

const options = { cwd: repositoryOf(0), env: { PATH: process.env.PATH, HOME: folderWith([]) } };
const line = FLOOD_AGENT.map((word) => `"${word}"`).join(" ");
const command = (flag) => () =>
  execute([process.execPath, CLI, "run", "custom", "--command", line, flag, "hi"], options);
await compare(
  "One word as a whole command, which also tries bubblewrap first",
  { sandbox: command("--sandbox"), "no sandbox": command("--no-sandbox") },
  { goals, runs: 21 },
);
