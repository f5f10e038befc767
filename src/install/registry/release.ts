import { posix } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire, isWire } from "../../acpclient/wire/values.js";
import { innerPath } from "../archive/place.js";
import { publicAddress } from "../download/request.js";
import type { Platform } from "../types.js";

export const SHA256 = /^[0-9a-f]{64}$/i;

interface Launchable {
  version: string;
  args: string[];
  env?: Record<string, string>;
}

export interface BinaryRelease extends Launchable {
  kind: "binary";
  url: URL;
  packing: "zip" | "gzip" | "bzip2" | "none";
  /** Relative to the install folder. */
  program: string;
  sha256?: string;
}

export interface PackageRelease extends Launchable {
  kind: "npx" | "uvx";
  name: string;
  exactVersion: string;
}

/** What a registry entry offers for one platform, checked. */
export type Release = BinaryRelease | PackageRelease;

const UNSUPPORTED_FILE = /\.(dmg|pkg|deb|rpm|msi|appimage|tar|gz|bz2|t?xz|zst|7z)$/i;
const EXACT_VERSION = { npx: /^\d+\.\d+\.\d+([-+][\w.+-]+)?$/, uvx: /^\d[\w.+!-]*$/ };
// Names only: to a package manager, anything else can be an option, a path or an address.
const PACKAGE = {
  npx: /^((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@([\w.+^~-]+))?$/,
  uvx: /^(\w[\w.-]*(?:\[[\w,.-]+\])?)(?:(?:@|==)([\w.+!-]+))?$/,
};

export function hostPlatform(): string {
  const system = process.platform === "win32" ? "windows" : process.platform;
  return `${system}-${{ x64: "x86_64", arm64: "aarch64" }[process.arch as string] ?? process.arch}`;
}

/** The archive's address, or the package. */
export function sourceOf(release: Release): string {
  return release.kind === "binary" ? publicAddress(release.url) : `${release.name}@${release.exactVersion}`;
}

/** A binary is preferred, as it needs no package manager. */
export function chooseRelease(entry: Wire, platform: Platform | undefined): Release {
  const { binary, npx, uvx } = asWire(entry.distribution);
  const wanted = platform ?? hostPlatform();
  const target = asWire(binary)[wanted];
  if (isWire(target)) return binaryRelease(entry, target);
  if (wanted === hostPlatform() && isWire(npx)) return packageRelease(entry, npx, "npx");
  if (wanted === hostPlatform() && isWire(uvx)) return packageRelease(entry, uvx, "uvx");
  if (![binary, npx, uvx].some(isWire)) throw malformed(entry, "distribution", "a binary, npx or uvx object");
  const builds = oneLine(Object.keys(asWire(binary)).join(", ")) || "only a package, for the machine that installs it";
  const message = `${entry.id} has no build for ${wanted}. It has ${builds}.`;
  throw new SubagentError("unsupported_platform", message, "Use one of those, or another agent.");
}

function binaryRelease(entry: Wire, target: Wire): BinaryRelease {
  const { archive, cmd, sha256 = null } = target;
  if (typeof archive !== "string" || !URL.canParse(archive)) throw malformed(entry, "archive", "a URL");
  const url = new URL(archive);
  const packing = packingOf(posix.basename(url.pathname));
  if (!packing) throw malformed(entry, "archive", "a .zip, .tar.gz or .tar.bz2 file, or a bare program");
  const program = innerPath(asString(cmd) ?? "");
  if (!program) throw malformed(entry, "cmd", "a path inside the archive");
  if (sha256 !== null && !SHA256.test(asString(sha256) ?? "")) throw malformed(entry, "sha256", "64 hex digits");
  return {
    kind: "binary",
    url,
    packing,
    program,
    sha256: asString(sha256)?.toLowerCase(),
    ...launchable(entry, target),
  };
}

function packingOf(file: string): BinaryRelease["packing"] | undefined {
  if (/\.zip$/i.test(file)) return "zip";
  if (/\.(tar\.gz|tgz)$/i.test(file)) return "gzip";
  if (/\.(tar\.bz2|tbz2)$/i.test(file)) return "bzip2";
  return UNSUPPORTED_FILE.test(file) ? undefined : "none";
}

function packageRelease(entry: Wire, target: Wire, kind: PackageRelease["kind"]): PackageRelease {
  const launch = launchable(entry, target);
  const [, name, pinned = ""] = PACKAGE[kind].exec(asString(target.package) ?? "") ?? [];
  const exactVersion = [pinned, launch.version].find((version) => EXACT_VERSION[kind].test(version));
  if (!name || !exactVersion) throw malformed(entry, "package", "a package's name and exact version");
  return { kind, name, exactVersion, ...launch };
}

function launchable(entry: Wire, target: Wire): Launchable {
  const { version } = entry;
  const [args, env] = [target.args ?? [], target.env ?? undefined];
  if (typeof version !== "string" || !/^[ -~]{1,100}$/.test(version)) throw malformed(entry, "version", "a short text");
  if (!Array.isArray(args) || !allText(args)) throw malformed(entry, "args", "a list of texts");
  if (env !== undefined && !(isWire(env) && allText(Object.values(env))))
    throw malformed(entry, "env", "a map of texts");
  return { version, args, env: env as Record<string, string> | undefined };
}

function allText(values: unknown[]): boolean {
  return values.every((value) => typeof value === "string");
}

function malformed(entry: Wire, field: string, wanted: string): SubagentError {
  const message = `In the registry entry of ${entry.id}, \`${field}\` must be ${wanted}.`;
  return new SubagentError("install_failed", message, "Mend a copy of the entry and pass it with --registry.");
}
