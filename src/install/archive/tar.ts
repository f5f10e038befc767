import { closeSync, openSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { type EntryData, Parser } from "tar";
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

/** Unpacks as the download arrives. */
export async function readTar(spool: Spool, blobs: Blobs, decompress: Decompress): Promise<Member[]> {
  const members: Member[] = [];
  let file: number | undefined;
  const closeFile = (): void => {
    if (file !== undefined) closeSync(file);
    file = undefined;
  };

  function begin(entry: EntryData): void {
    const { path, type, linkpath: target = "", mode = 0 } = entry;
    checkMemberCount(members.length + 1);
    if (type === "Directory") members.push({ kind: "folder", path });
    else if (type === "SymbolicLink") members.push({ kind: "symlink", path, target });
    else if (type === "Link") members.push({ kind: "hardlink", path, target });
    else if (type === "File" || type === "OldFile" || type === "ContiguousFile") {
      blobs.reserve(entry.size);
      const blob = blobs.nextFile();
      members.push({ kind: "file", path, blob, executable: !mode || !!(mode & 0o111) });
      file = openSync(blob, "wx");
    } else throw new Error(`${path} is a ${type}, not a file, folder or link`);
  }

  let ended = false;
  let inflated = 0;
  const parser = new Parser({ strict: true });
  function drain(): void {
    for (let event = parser.next(); event; event = parser.next()) {
      if (event.type === "entry") begin(event.entry);
      else if (event.type === "entryEnd") closeFile();
      else if (event.type === "end") ended = true;
      else if (file !== undefined) writeFileSync(file, event.data);
    }
  }
  try {
    await decompress(spool, (chunk) => {
      inflated += chunk.length;
      blobs.checkSize(inflated);
      if (!ended) parser.push(chunk);
      drain();
    });
    parser.end();
    drain();
  } finally {
    closeFile();
  }
  return members;
}
