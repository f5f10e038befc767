import { join } from "node:path";
import type { InstallRecord } from "../../adapters/shared/installed.js";
import type { PackageRelease } from "../registry/release.js";
import { runManager, type Workplace } from "./manager.js";

const VENV = "venv";

/** Installs the exact version in an environment that can be moved. As for uvx, the program has the package's name. */
export async function stageUvPackage(
  { name, exactVersion }: PackageRelease,
  workplace: Workplace,
): Promise<Pick<InstallRecord, "program">> {
  const venv = join(workplace.cwd, VENV);
  await runManager(["uv", "venv", "--quiet", "--no-project", "--relocatable", venv], workplace);
  await runManager(["uv", "pip", "install", "--quiet", "--python", venv, `${name}==${exactVersion}`], workplace);
  const program = name.replace(/\[.*/, "");
  return { program: process.platform === "win32" ? `${VENV}/Scripts/${program}.exe` : `${VENV}/bin/${program}` };
}
