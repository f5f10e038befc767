import { chmodSync, linkSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { OWN_PREFIX } from "../../adapters/shared/installed.js";
import { BAD_ARCHIVE_HINT, type Member } from "./members.js";

/** `path` in its plain relative form, `""` for the folder itself, or `undefined` if it could lead outside on any system. */
export function innerPath(path: string): string | undefined {
  const parts = segments(path);
  return isRooted(path) || parts.includes("..") ? undefined : parts.join("/");
}

function segments(path: string): string[] {
  return path.split(/[/\\]/).filter((part) => part !== "" && part !== ".");
}

function isRooted(path: string): boolean {
  return /^([/\\]|[a-z]:)|\0/i.test(path);
}

/** A `..` after a name is refused because that name may itself be a link, from which `..` leads anywhere. */
function staysInside(link: string, target: string): boolean {
  const parts = segments(target);
  const climbs = parts.lastIndexOf("..") + 1;
  return !isRooted(target) && climbs < segments(link).length && parts.slice(0, climbs).every((part) => part === "..");
}

/** Gives the members their names under `root`, once every name and link is known to stay inside. */
export function placeMembers(members: Member[], root: string): void {
  // As with tar and unzip, the last entry of a name wins.
  const byPath = new Map<string, Member>();
  for (const member of members) {
    const path = innerPath(member.path);
    if (path === undefined || (path === "" && member.kind !== "folder")) throw unsafe(member, "leaves the folder");
    if (path.toLowerCase().startsWith(OWN_PREFIX)) throw unsafe(member, "has a name that the installer reserves");
    if (member.kind === "symlink" && !staysInside(path, member.target)) throw unsafe(member, "links out of the folder");
    byPath.set(path, member);
  }
  for (const [path, member] of byPath) {
    if (member.kind === "hardlink" && byPath.get(innerPath(member.target) ?? "")?.kind !== "file") {
      throw unsafe(member, "links to no file of the archive");
    }
    for (let parent = posix.dirname(path); parent !== "."; parent = posix.dirname(parent)) {
      if ((byPath.get(parent)?.kind ?? "folder") !== "folder") throw unsafe(member, "lies under a link or a file");
    }
  }

  // Folders come first and links last, so nothing is written through a link even where names ignore case.
  for (const [path, { kind }] of byPath) {
    mkdirSync(kind === "folder" ? join(root, path) : dirname(join(root, path)), { recursive: true });
  }
  for (const [path, member] of byPath) {
    if (member.kind !== "file") continue;
    chmodSync(member.blob, member.executable ? 0o755 : 0o644);
    renameSync(member.blob, join(root, path));
  }
  for (const [path, member] of byPath) {
    if (member.kind === "hardlink") linkSync(join(root, ...segments(member.target)), join(root, path));
  }
  for (const [path, member] of byPath) {
    if (member.kind === "symlink") symlinkSync(member.target, join(root, path));
  }
}

function unsafe({ path }: Member, what: string): SubagentError {
  return new SubagentError("install_failed", `The archive's entry "${oneLine(path)}" ${what}.`, BAD_ARCHIVE_HINT);
}
