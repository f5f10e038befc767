import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join, relative } from "node:path";
import { isInside } from "../acpclient/paths.js";
import type { Env } from "../acpclient/request.js";
import { WITHOUT_REPOSITORY } from "./git.js";
import type { Checkout } from "./record.js";

const SEARCH_PATHS = ["PATH", "NODE_PATH", "PYTHONPATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"];

/** The variables to lay over `env`, so that programs in the worktree find its code and not the caller's. */
export function variablesIn({ origin, path }: Checkout, env: Env): Env {
  const moved = SEARCH_PATHS.flatMap((name) => {
    const folders = env[name]?.split(delimiter).flatMap((folder) => {
      if (!isAbsolute(folder) || !isInside(origin, folder)) return folder;
      // A folder of tools that git ignores has no counterpart. A virtualenv's programs would import the caller's code.
      const isStillWanted = name === "PATH" && !existsSync(join(folder, "..", "pyvenv.cfg"));
      return [join(path, relative(origin, folder)), ...(isStillWanted ? [folder] : [])];
    });
    return folders ? [[name, folders.join(delimiter)]] : [];
  });
  return { ...WITHOUT_REPOSITORY, ...Object.fromEntries(moved) };
}
