import { readFile } from "node:fs/promises";
import { Readable } from "node:stream";
import unzipper, { type File as Listed } from "unzipper";
import { type Spool, STEP_BYTES } from "../download/spool.js";
import { type Blobs, checkMemberCount, type Member } from "./members.js";
import { type Content, type LocalHeader, readLocalHeader, writeContent } from "./zip-content.js";

const AT_ONCE = 4;
/** Members of unknown size are all treated as large, which is slow for an archive of many small ones. */
const MAX_UNSIZED = 32;
const END_SIGNATURE = Buffer.from("PK\x05\x06", "latin1");
const MAX_END_BYTES = 22 + 0xffff;
/** What may follow a member's data: nothing, or its sizes in one of four layouts. */
const TRAILER_BYTES = [16, 0, 12, 24, 20];
const [TYPE_BITS, SYMLINK] = [0o170000, 0o120000];
const MAX_LINK_BYTES = 4096;

/**
 * A zip's directory comes last, so contents are inflated as they arrive, on the word of their local headers.
 * The directory then decides what the archive holds, and every content must match its size and CRC.
 */
export async function readZip(spool: Spool, blobs: Blobs): Promise<Member[]> {
  const early = await inflateOnArrival(spool, blobs);
  const listed = await readDirectory(spool);
  checkMemberCount(listed.length);
  blobs.checkSize(listed.reduce((sum, entry) => sum + entry.uncompressedSize, 0));

  async function contentOf(entry: Listed): Promise<Content> {
    const ready = early.get(entry.offsetToLocalFileHeader);
    if (ready && early.delete(entry.offsetToLocalFileHeader)) return ready;
    const header = await readLocalHeader(spool, entry.offsetToLocalFileHeader);
    if (!header) throw new Error(`${entry.path} is not where the directory says`);
    if (!header.supported) throw new Error(`${entry.path} is encrypted, or neither stored nor deflated`);
    return writeContent(spool, blobs, { ...header, sizes: entry });
  }

  async function toMember(entry: Listed): Promise<Member> {
    const path = entry.path.replaceAll("\\", "/");
    if (path.endsWith("/")) return { kind: "folder", path };
    const { blob, size, crc } = await contentOf(entry);
    if (size !== entry.uncompressedSize || crc !== entry.crc32) throw new Error(`${path} fails its CRC check`);
    const mode = entry.externalFileAttributes >>> 16;
    // An archive with no mode bits does not say which files are programs.
    if ((mode & TYPE_BITS) !== SYMLINK) return { kind: "file", path, blob, executable: !mode || !!(mode & 0o111) };
    if (size > MAX_LINK_BYTES) throw new Error(`the link ${path} is too long`);
    return { kind: "symlink", path, target: await readFile(blob, "utf8") };
  }

  return Readable.from(listed).map(toMember, { concurrency: AT_ONCE }).toArray();
}

/** The contents that are worth starting early, by the offset of their header. */
async function inflateOnArrival(spool: Spool, blobs: Blobs): Promise<Map<number, Content>> {
  const contents = new Map<number, Content>();
  const running = new Set<Promise<unknown>>();
  const inflate = async (offset: number, header: LocalHeader): Promise<number> => {
    const content = await writeContent(spool, blobs, header);
    contents.set(offset, content);
    return content.dataEnd;
  };

  let found = await headerNear(spool, 0, [0]);
  while (found?.header.supported) {
    const { offset, header } = found;
    if (!header.sizes) {
      if (!header.deflated || contents.size >= MAX_UNSIZED) break;
      found = await headerNear(spool, await inflate(offset, header), TRAILER_BYTES);
      continue;
    }
    if (header.sizes.uncompressedSize >= STEP_BYTES) {
      const job = inflate(offset, header);
      running.add(job);
      // A job that fails stays in the set, to be thrown from there.
      job.then(() => running.delete(job)).catch(() => {});
      if (running.size >= AT_ONCE) await Promise.race(running);
    }
    const next = headerNear(spool, header.dataStart + header.sizes.compressedSize, [0]);
    found = await Promise.race([next, Promise.all(running).then(() => next)]);
  }
  await Promise.all(running);
  return contents;
}

async function headerNear(
  spool: Spool,
  start: number,
  gaps: number[],
): Promise<{ offset: number; header: LocalHeader } | undefined> {
  for (const gap of gaps) {
    const header = await readLocalHeader(spool, start + gap);
    if (header) return { offset: start + gap, header };
  }
  return undefined;
}

async function readDirectory(spool: Spool): Promise<Listed[]> {
  await spool.reach();
  const tail = await spool.slice(Math.max(0, spool.size - MAX_END_BYTES), MAX_END_BYTES);
  const end = tail.lastIndexOf(END_SIGNATURE);
  if (end < 0) throw new Error("it is not a zip file, or it is cut short");
  // The declarations lack the options. Left to itself, unzipper searches only the last 80 bytes.
  const open = unzipper.Open.custom as (source: object, options: object) => Promise<{ files: Listed[] }>;
  return new Promise((resolve, reject) => {
    const stream = (offset: number): Readable => Readable.from(spool.read(offset)).on("error", reject);
    open({ size: async () => spool.size, stream }, { tailSize: tail.length - end })
      .then(({ files }) => resolve(files))
      .catch(reject);
  });
}
