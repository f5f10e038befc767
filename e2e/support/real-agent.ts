import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { sandbox } from "../../test/support/sandbox.js";
import { type Scripts, startModelServer } from "./model-server.js";
import { MORE_RECIPES } from "./more-recipes.js";
import { RECIPES, type Tools } from "./recipes.js";

const ALL_RECIPES = { ...RECIPES, ...MORE_RECIPES };

export type RealAgentName = keyof typeof ALL_RECIPES;
export const REAL_AGENTS = Object.keys(ALL_RECIPES) as RealAgentName[];

/** Holds the pinned programs: `gemini`, `claude-agent-acp`, `copilot`, `codex-acp`, `pi` and `acpx`. */
export const BIN = fileURLToPath(new URL("../node_modules/.bin", import.meta.url));
const MORE_BIN = fileURLToPath(new URL("../more-agents/node_modules/.bin", import.meta.url));

/**
 * Sets up a real agent with a HOME, an empty project and a scripted model of its own. It starts no agent:
 *
 *     const agent = await realAgent("gemini", (tools, cwd) => ({ hi: [{ text: "Hi." }] }));
 *     t.after(agent.close);
 *     await run("gemini", { ...agent.request, prompt: "[[hi]]" });
 *     await subagent(["run", "gemini", "[[hi]]"], agent.request);
 */
export async function realAgent(
  name: RealAgentName,
  scripts: (tools: Tools, cwd: string) => Scripts,
  { signedIn = true, retries = true } = {},
) {
  const recipe = ALL_RECIPES[name];
  const { tools } = recipe;
  const box = sandbox();
  const played = scripts(tools, box.cwd);
  const model = await startModelServer(played);
  const setup = { url: model.url, signedIn, retries };
  writeFiles(box.home, recipe.files(setup));
  const env: Record<string, string> = {
    ...box.env,
    // The agents' scripts start with `env node`, which must be the Node that runs the tests.
    PATH: [dirname(process.execPath), BIN, MORE_BIN, process.env.PATH].join(delimiter),
    // The model server refuses and records whatever else an agent tries to reach.
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1,localhost",
    ...recipe.env(setup),
    ...(signedIn && { [recipe.key]: "fake-key-for-the-scripted-model" }),
  };
  return {
    ...box,
    name,
    key: recipe.key,
    tools,
    /** More can be added. */
    scripts: played,
    env,
    request: { cwd: box.cwd, env },
    model,
    /** The latest call that played this script. */
    lastCall: (script: string) => model.requests.findLast((request) => request.script === script),
    /** The user's settings files as they are now. */
    settings: () => Object.keys(recipe.files(setup)).map((path) => readFileSync(join(box.home, path), "utf8")),
    close: model.close,
  };
}

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** The processes, zombies aside, whose environment has this HOME: whatever a run with it has left. */
export async function processesWithHome(home: string) {
  const { stdout } = await execa("ps", ["axeww", "-o", "command="]);
  return stdout.split("\n").filter((line) => `${line} `.includes(` HOME=${home} `));
}
