import { createHash } from "node:crypto";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { Header } from "tar";

// Entries are { path, data?, mode?, link? }. Written byte by byte, as archivers refuse to make the bad ones.

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Bytes that do not compress, the same for the same seed. */
export const noise = (length, seed = "noise") => createHash("shake256", { outputLength: length }).update(seed).digest();

function fields(...pairs) {
  return Buffer.concat(
    pairs.map(([width, value]) => {
      const bytes = Buffer.alloc(width);
      bytes.writeUIntLE(value, 0, width);
      return bytes;
    }),
  );
}

/** An entry may also be `stored`, have its sizes follow its data (`streamed`), or `claim` another size, crc or flags. */
export function zip(entries) {
  const [bodies, directory] = [[], []];
  let offset = 0;
  for (const { path, link, data = link ?? "", mode = link ? 0o120777 : 0o100644, stored, streamed, claim } of entries) {
    const [name, content] = [Buffer.from(path), Buffer.from(data)];
    const packed = stored ? content : deflateRawSync(content);
    const sizes = fields([4, claim?.crc ?? crc32(content)], [4, packed.length], [4, claim?.size ?? content.length]);
    const start = fields([2, 20], [2, claim?.flags ?? (streamed ? 0x808 : 0x800)], [2, stored ? 0 : 8], [4, 0x210000]);
    const lengths = fields([2, name.length], [2, 0]);
    const local = [fields([4, 0x04034b50]), start, streamed ? Buffer.alloc(12) : sizes, lengths, name];
    const body = Buffer.concat([...local, packed, ...(streamed ? [fields([4, 0x08074b50]), sizes] : [])]);
    const place = fields([6, 0], [4, mode * 0x10000], [4, offset]);
    directory.push(fields([4, 0x02014b50], [2, mode ? 0x314 : 20]), start, sizes, lengths, place, name);
    bodies.push(body);
    offset += body.length;
  }
  const [listing, count] = [Buffer.concat(directory), entries.length];
  const end = fields([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listing.length], [4, offset], [2, 0]);
  return Buffer.concat([...bodies, listing, end]);
}

/** An entry may also give its `type`, or `claim` another size. */
export function tarGz(entries) {
  const blocks = entries.flatMap(({ path, data = "", mode = 0o644, link, type, claim }) => {
    const content = Buffer.from(data);
    const kind = type ?? (link ? "SymbolicLink" : path.endsWith("/") ? "Directory" : "File");
    const header = new Header({ path, mode, type: kind, linkpath: link, size: claim?.size ?? content.length });
    header.encode();
    return [header.block, content, Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
