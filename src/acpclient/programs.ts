import { createRequire } from "node:module";

/** The command that runs one of this package's own programs, built from `src/**\/<name>.program.ts`. */
export function programCommand(name: string): [string, string] {
  return [process.execPath, createRequire(import.meta.url).resolve(`#programs/${name}`)];
}
