import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { extract } from "tar";
import { ROOT, sandbox } from "../../../test/support/sandbox.js";

/** The package as npm would publish it, unpacked, with links to its declared dependencies and no others. */
export async function unpackedPackage() {
  const { root } = sandbox();
  const flags = ["--ignore-scripts", "--offline", "--no-update-notifier", "--json", "--pack-destination", root];
  const [{ filename }] = JSON.parse((await execa("npm", ["pack", ...flags], { cwd: ROOT })).stdout);
  await extract({ file: join(root, filename), cwd: root });
  const folder = join(root, "package");
  for (const name of Object.keys(JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).dependencies)) {
    const link = join(folder, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), link, "junction");
  }
  return folder;
}
