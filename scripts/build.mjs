// Bundles src/ into dist/. Whatever is behind an `import()` becomes its own chunk and loads only when used.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

// Every run loads these. As hundreds of separate files they would cost more than starting the agent does.
const inlined = ["@agentclientprotocol/sdk", "commander", "execa", "string-argv", "which"];
const external = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
  (name) => !inlined.includes(name) && name !== "zod",
);

// The SDK's copy of zod is inlined with it. Our own imports use the installed one, which the MCP SDK shares.
const sharedZod = {
  name: "shared-zod",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^zod(\/|$)/ }, ({ importer }) =>
      importer.includes("node_modules") ? undefined : { external: true },
    ),
};

const sources = readdirSync("src", { recursive: true });
const entriesEndingIn = (suffix, folder) =>
  sources
    .filter((file) => file.endsWith(suffix))
    .map((file) => ({ in: join("src", file), out: `${folder}/${basename(file, suffix)}` }));

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: [
    { in: "src/index.ts", out: "index" },
    { in: "src/testing/index.ts", out: "testing" },
    { in: "src/cli/main.ts", out: "cli" },
    ...entriesEndingIn(".program.ts", "programs"),
    ...entriesEndingIn(".extension.ts", "pi"),
  ],
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external,
  plugins: [sharedZod],
  // Inlined CommonJS packages call `require` for Node's own modules.
  banner: { js: "const require = process.getBuiltinModule.bind(process);" },
  // Without it the SDK yields through setImmediate. With it, Node 22 and later load their whole HTTP client.
  define: { MessageChannel: "undefined" },
  metafile: true,
  logLevel: "warning",
});

const packageFolders = new Set(
  Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
);
const licences = [...packageFolders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licences.join(`\n${"-".repeat(80)}\n\n`));
