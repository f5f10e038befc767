// Bundles src/ into dist/. Whatever is behind an `import()` becomes its own chunk and loads only when used.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { build } from "rolldown";
import { lazyBuiltins } from "./lazy-builtins.mjs";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

const packages = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
const RPC_CORE = "@agentclientprotocol/sdk/jsonrpc";

const sources = readdirSync("src", { recursive: true });
const entriesEndingIn = (suffix, folder) =>
  sources
    .filter((file) => file.endsWith(suffix))
    .map((file) => [`${folder}/${basename(file, suffix)}`, join("src", file)]);

function bundle(entries, { inlined = [], groups }) {
  return build({
    input: Object.fromEntries(entries),
    platform: "node",
    external: (id) => !inlined.includes(id) && packages.some((name) => `${id}/`.startsWith(`${name}/`)),
    resolve: { alias: { [RPC_CORE]: resolve("node_modules/@agentclientprotocol/sdk/dist/core/jsonrpc.js") } },
    tsconfig: false,
    plugins: [lazyBuiltins],
    transform: {
      target: "node20.19",
      // Without it the SDK yields through setImmediate. With it, Node 22 and later load their whole HTTP client.
      define: { MessageChannel: "undefined" },
    },
    experimental: { attachDebugInfo: "none" },
    output: { dir: "dist", chunkFileNames: "chunks/[name]-[hash].js", comments: false, codeSplitting: { groups } },
  });
}

rmSync("dist", { recursive: true, force: true });
const programs = entriesEndingIn(".program.ts", "programs");
const isBridge = ([name]) => name === "programs/bridge";

// The small programs are built apart, so that they do not load the library.
await bundle(
  programs.filter((entry) => !isBridge(entry)),
  {},
);
const { output } = await bundle(
  [
    ["index", "src/index.ts"],
    ["testing", "src/testing/index.ts"],
    ["cli", "src/cli/main.ts"],
    ...programs.filter(isBridge),
    ...entriesEndingIn(".extension.ts", "pi"),
  ],
  {
    // Every run loads these. As hundreds of separate files they would cost more than starting the agent does.
    inlined: [RPC_CORE, "commander", "execa", "string-argv", "which"],
    // Each file costs a millisecond or two, so all that these import goes into one.
    groups: [
      { name: "library", test: (id) => id === resolve("src/index.ts") },
      { name: "commands", test: (id) => id.startsWith(resolve("src/cli/commands")) },
    ],
  },
);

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
