import { closeSync, openSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { type Spool, STEP_BYTES } from "../download/spool.js";
import { type Blobs, checkMemberCount, type Member } from "./members.js";

/** Hands each piece of the decompressed download to `feed`, which may throw. */
type Decompress = (spool: Spool, feed: (chunk: Buffer) => void) => Promise<void>;

export const gunzip: Decompress = (spool, feed) =>
  pipeline(spool.read(), createGunzip({ chunkSize: STEP_BYTES }), async (chunks) => {
    for await (const chunk of chunks) feed(chunk);
  });

export const bunzip2: Decompress = async (spool, feed) => {
  // This decoder works within `write`, and with no listener for errors it throws them from there.
  const decoder = (await import("unbzip2-stream")).default().on("data", feed);
  for await (const chunk of spool.read()) decoder.write(chunk);
  decoder.end();
};

/** Unpacks as the download arrives. The parser calls back within `write`, so a throw here ends the reading. */
export async function readTar(spool: Spool, blobs: Blobs, decompress: Decompress): Promise<Member[]> {
  const members: Member[] = [];
  let file: number | undefined;
  const closeFile = (): void => {
    if (file !== undefined) closeSync(file);
    file = undefined;
  };

  function onReadEntry(entry: ReadEntry): void {
    const { path, type, linkpath: target = "", mode = 0 } = entry;
    checkMemberCount(members.length + 1);
    if (type === "Directory") members.push({ kind: "folder", path });
    else if (type === "SymbolicLink") members.push({ kind: "symlink", path, target });
    else if (type === "Link") members.push({ kind: "hardlink", path, target });
    else if (type === "File" || type === "OldFile" || type === "ContiguousFile") {
      blobs.reserve(entry.size);
      const blob = blobs.nextFile();
      members.push({ kind: "file", path, blob, executable: !mode || !!(mode & 0o111) });
      closeFile();
      file = openSync(blob, "wx");
      entry.on("data", (chunk) => writeFileSync(file as number, chunk));
    } else refuse(entry);
    entry.resume();
  }

  let ended = false;
  let inflated = 0;
  const parser = new Parser({ strict: true, onReadEntry });
  parser.on("ignoredEntry", refuse).on("eof", () => {
    ended = true;
  });
  try {
    await decompress(spool, (chunk) => {
      inflated += chunk.length;
      blobs.checkSize(inflated);
      if (!ended) parser.write(chunk);
    });
    parser.end();
  } finally {
    closeFile();
  }
  return members;
}

function refuse({ path, type }: ReadEntry): never {
  throw new Error(`${path} is a ${type}, not a file, folder or link`);
}
