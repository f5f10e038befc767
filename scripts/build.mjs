// Bundles src/ into dist/, with source maps. Whatever is behind an `import()` becomes its own chunk.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "rolldown";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const packages = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

const sources = readdirSync("src", { recursive: true });
const entriesEndingIn = (suffix, folder) =>
  sources
    .filter((file) => file.endsWith(suffix))
    .map((file) => [`${folder}/${basename(file, suffix)}`, join("src", file)]);

function bundle(entries, chunkFolder, inlined = []) {
  return build({
    input: Object.fromEntries(entries),
    platform: "node",
    external: (id) => !inlined.includes(id) && packages.some((name) => `${id}/`.startsWith(`${name}/`)),
    transform: { target: "node26" },
    output: {
      dir: "dist",
      chunkFileNames: `${chunkFolder}/[name]-[hash].js`,
      comments: false,
      // The maps point at src/, which the package ships.
      sourcemap: true,
      sourcemapExcludeSources: true,
      // Each file costs a millisecond or two, so all that the command always loads goes into one.
      codeSplitting: {
        groups: inlined.length > 0 ? [{ name: "main", tags: ["$initial"], test: (id) => !id.endsWith("main.ts") }] : [],
      },
    },
  });
}

rmSync("dist", { recursive: true, force: true });
await bundle(
  [
    ["index", "src/index.ts"],
    ["testing", "src/testing/index.ts"],
    ["temporal", "src/temporal/index.ts"],
    ...entriesEndingIn(".extension.ts", "pi"),
  ],
  "chunks",
);
// These start as processes of their own, and so are built apart from the library.
await bundle(entriesEndingIn(".program.ts", "programs"), "programs/chunks");
// Temporal runs this where Node's modules are absent, so it shares no chunk.
await bundle([["programs/workflow", "src/temporal/workflow.ts"]], "programs/chunks");
// Each run of the command loads these anew. As hundreds of files they would take longer than a small agent does.
const { output } = await bundle([["cli", "src/cli/main.ts"]], "cli", [
  "commander",
  "execa",
  "string-argv",
  "unbash",
  "which",
]);

chmodSync("dist/cli.js", 0o755);

const packageFolders = new Set(
  output
    .flatMap((chunk) => chunk.moduleIds ?? [])
    .flatMap((file) => /^[^\0]*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0] ?? []),
);
const licences = [...packageFolders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licences.join(`\n${"-".repeat(80)}\n\n`));
