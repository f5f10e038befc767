import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../support/sandbox.js";

/** Runs a file of examples/ as its README says. It never rejects. */
export function runExample(name: string, args: string[], options = {}) {
  const command = [join(ROOT, "examples", `${name}.ts`), ...args];
  return execa(process.execPath, command, { reject: false, timeout: 120_000, ...options });
}
