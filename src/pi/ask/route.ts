import { packageFile } from "../../acpclient/identity.js";
import { doctor } from "../../index.js";

/** The ways to reach Antigravity, best first. */
const ROUTES = new Map([
  ["agy", "Antigravity's ACP server"],
  ["agy-cli", "Antigravity's agy command"],
]);

export function isAntigravity(agent: string): boolean {
  return ROUTES.has(agent);
}

export function describeAgent(agent: string): string {
  return isAntigravity(agent) ? `${ROUTES.get(agent)} (${agent})` : agent;
}

/** The first route that is set up. If there is none, throws what each one lacks. */
export async function findRoute(): Promise<string> {
  const problems: string[] = [];
  for (const agent of ROUTES.keys()) {
    for (const { state, detail, hint = "" } of await doctor(agent)) {
      if (state === "ready" || state === "unknown") return agent;
      problems.push(`- ${describeAgent(agent)}: ${detail} ${hint}`);
    }
  }
  throw new Error(
    ["Antigravity is not set up. The user can set up either route:", ...problems, commandNote()].join("\n"),
  );
}

/** Hints name our command, which `pi install` does not put on PATH. */
export function commandNote(): string {
  return `Without \`subagent\` on PATH, run: node ${JSON.stringify(packageFile("dist", "cli.js"))}`;
}
