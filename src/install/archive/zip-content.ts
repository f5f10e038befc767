import { writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { crc32, createInflateRaw, type InflateRaw, inflateRawSync } from "node:zlib";
import { releaseBuffer } from "../download/release-buffer.js";
import { type Spool, STEP_BYTES } from "../download/spool.js";
import type { Blobs } from "./members.js";

const LOCAL_SIGNATURE = 0x04034b50;
const LOCAL_HEADER_BYTES = 30;
const [STORED, DEFLATED] = [0, 8];
const [ENCRYPTED, SIZES_FOLLOW] = [0x1, 0x8];
const SIZE_IN_ZIP64 = 0xffffffff;

export interface Sizes {
  compressedSize: number;
  uncompressedSize: number;
}

/** The header that stands before a member's data. */
export interface LocalHeader {
  dataStart: number;
  deflated: boolean;
  /** Neither encrypted nor compressed in an unusual way. */
  supported: boolean;
  /** Absent when the writer gives them only later. */
  sizes?: Sizes;
}

/** A member's content on disk. */
export interface Content {
  blob: string;
  size: number;
  crc: number;
  /** Where its data ends in the archive. */
  dataEnd: number;
}

export async function readLocalHeader(spool: Spool, offset: number): Promise<LocalHeader | undefined> {
  const header = await spool.slice(offset, LOCAL_HEADER_BYTES);
  if (header.length < LOCAL_HEADER_BYTES || header.readUInt32LE(0) !== LOCAL_SIGNATURE) return undefined;
  const [flags, method] = [header.readUInt16LE(6), header.readUInt16LE(8)];
  const sizes = { compressedSize: header.readUInt32LE(18), uncompressedSize: header.readUInt32LE(22) };
  return {
    dataStart: offset + LOCAL_HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28),
    deflated: method === DEFLATED,
    supported: !(flags & ENCRYPTED) && (method === STORED || method === DEFLATED),
    ...(!(flags & SIZES_FOLLOW) && !Object.values(sizes).includes(SIZE_IN_ZIP64) && { sizes }),
  };
}

/** Writes a member's content to a blob. Without sizes it must be deflated, as only that marks its own end. */
export async function writeContent(spool: Spool, blobs: Blobs, header: LocalHeader): Promise<Content> {
  const { dataStart, deflated, sizes } = header;
  if (sizes) blobs.reserve(sizes.uncompressedSize);
  const blob = blobs.nextFile();
  if (sizes && Math.max(sizes.compressedSize, sizes.uncompressedSize) < STEP_BYTES) {
    // Setting up streams would cost several times the work itself.
    const packed = await spool.slice(dataStart, sizes.compressedSize);
    const content = deflated ? inflateRawSync(packed, { maxOutputLength: sizes.uncompressedSize + 1 }) : packed;
    writeFileSync(blob, content, { flag: "wx" });
    return { blob, size: content.length, crc: crc32(content), dataEnd: dataStart + packed.length };
  }

  let [size, crc] = [0, 0];
  const file = await open(blob, "wx");
  const store = async (chunk: Buffer): Promise<void> => {
    size += chunk.length;
    if (!sizes) blobs.reserve(chunk.length);
    else if (size > sizes.uncompressedSize) throw new Error("an entry is larger than it claims");
    crc = crc32(chunk, crc);
    await file.writeFile(chunk);
    releaseBuffer(chunk);
  };
  // With room to run ahead, the inflater never waits for a write.
  const writer = new Writable({
    highWaterMark: 4 * STEP_BYTES,
    write: (chunk, _, done) => void store(chunk).then(() => done(), done),
  });
  const data = Readable.from(spool.read(dataStart, sizes?.compressedSize), { highWaterMark: 1 });
  const inflater = deflated ? createInflateRaw({ chunkSize: 2 * STEP_BYTES }) : undefined;
  // Outside the `pipeline`, which would read on to the end of the archive when the sizes are unknown.
  if (inflater) data.on("error", (error) => inflater.destroy(error)).pipe(inputOf(inflater));
  try {
    await pipeline(inflater ?? data, writer);
  } finally {
    data.destroy();
    await file.close();
  }
  return { blob, size, crc, dataEnd: dataStart + (inflater?.bytesWritten ?? size) };
}

/** Passes chunks on, and frees each once it is inflated. The inflater's errors reach its reader. */
function inputOf(inflater: InflateRaw): Writable {
  return new Writable({
    highWaterMark: 2 * STEP_BYTES,
    write(chunk, _, done) {
      inflater.write(chunk, (error) => {
        if (error) return;
        releaseBuffer(chunk);
        done();
      });
    },
    final: () => void inflater.end(),
  });
}
