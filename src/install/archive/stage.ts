import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { download, type Transfer } from "../download/download.js";
import { publicAddress } from "../download/request.js";
import { Spool } from "../download/spool.js";
import { STAGED } from "../folder/publish.js";
import type { BinaryRelease } from "../registry/release.js";
import type { InstallProgress } from "../types.js";
import { BAD_ARCHIVE_HINT, Blobs, type Member } from "./members.js";
import { placeMembers } from "./place.js";

const MAX_DOWNLOAD_BYTES = 8e9;

/** Downloads and unpacks at the same time. Resolves with the archive's SHA-256, verified if the release has one. */
export async function stageArchive(
  release: BinaryRelease,
  staging: string,
  transfer: Transfer,
  report: (progress: InstallProgress) => void,
): Promise<string> {
  const done = new AbortController();
  const signal = AbortSignal.any([transfer.signal, done.signal]);
  const [file, blobFolder] = [join(staging, "download"), join(staging, "blobs")];
  await mkdir(blobFolder);
  const spool = await Spool.create(file, signal);
  const onSize = (bytes: number | undefined): void => {
    spool.expectedSize = bytes;
  };
  const downloading = spool
    .fill(download(release.url, { ...transfer, signal }, { maxBytes: MAX_DOWNLOAD_BYTES, onSize }), () =>
      report({ type: "download", receivedBytes: spool.size, totalBytes: spool.expectedSize }),
    )
    .then((digest) => {
      checkDigest(release, digest);
      report({ type: "unpack" });
      return digest;
    });
  const unpacking = readMembers(release, spool, file, new Blobs(blobFolder, spool)).catch(async (cause) => {
    if (cause instanceof SubagentError || cause.syscall) throw cause;
    // A wrong checksum explains a damaged archive better than the damage does.
    if (release.sha256) await downloading;
    const message = `Cannot unpack ${publicAddress(release.url)}: ${oneLine(messageOf(cause))}.`;
    throw new SubagentError("install_failed", message, BAD_ARCHIVE_HINT, { cause });
  });

  let result: [string, Member[]];
  try {
    result = await Promise.all([downloading, unpacking]);
  } finally {
    done.abort();
    await Promise.allSettled([downloading, unpacking]);
    await spool.close();
  }
  placeMembers(result[1], join(staging, STAGED));
  return result[0];
}

async function readMembers(release: BinaryRelease, spool: Spool, file: string, blobs: Blobs): Promise<Member[]> {
  await spool.reach(1);
  if (spool.size === 0) throw new Error("it is empty");
  if (release.packing === "none") return [{ kind: "file", path: release.program, blob: file, executable: true }];
  if (release.packing === "zip") return (await import("./zip.js")).readZip(spool, blobs);
  const { readTar, gunzip, bunzip2 } = await import("./tar.js");
  return readTar(spool, blobs, release.packing === "gzip" ? gunzip : bunzip2);
}

function checkDigest({ url, sha256 }: BinaryRelease, digest: string): void {
  if (!sha256 || sha256 === digest) return;
  throw new SubagentError(
    "checksum_mismatch",
    `${publicAddress(url)} has SHA-256 ${digest}, but ${sha256} was expected. Nothing was installed.`,
    "Try again; if it persists, do not trust the file, and tell the agent's publisher.",
  );
}
