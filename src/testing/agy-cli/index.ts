import { join } from "node:path";
import { programCommand } from "../../acpclient/programs.js";
import { writeExecutable } from "../executable.js";
import { type Observer, observe } from "../observer.js";
import { createStage } from "../stage.js";
import type { AgyCliScript } from "./script.js";

export type * from "./script.js";

export interface AgyCommand extends Observer {
  /** An executable named `agy`, alone in its folder: for `agyCli({ binary })`, AGY_BIN or PATH. */
  readonly binary: string;
}

/** A stand-in for the Antigravity CLI, built from records of it. It really runs hooks.json, tools and commands. */
export function agyCommand(script: AgyCliScript = {}): AgyCommand {
  const folder = createStage(script);
  const binary = join(folder, "bin", process.platform === "win32" ? "agy.cmd" : "agy");
  return { ...observe(folder), binary: writeExecutable(binary, [...programCommand("agy-command"), folder]) };
}
