import { DEPTH, nextDepth } from "../acpclient/process/environment.js";
import { locateAgyCli } from "../adapters/agy-cli/index.js";
import { keyArgs } from "../adapters/agy-cli/sign-in.js";
import { usableVersion } from "../adapters/agy-cli/version.js";
import { serve } from "./serve.js";

/** The bridge for any ACP client. It makes the checks that the adapter makes for ours, and throws if one fails. */
export async function serveStandalone(binary: string | undefined): Promise<never> {
  const depth = nextDepth(process.env);
  const launch = locateAgyCli({ binary }, process.env);
  // The client chose this environment for its agent, so none of it is withheld.
  const env = { ...process.env, ...launch.env, [DEPTH]: String(depth) };
  const version = await usableVersion(launch.command, { cwd: process.cwd(), env }, new AbortController().signal);
  return serve([...launch.command, ...keyArgs(env, version)], env);
}
