/**
 * Frees the memory behind a chunk that has been used, if no later chunk shares it. Left to the garbage collector,
 * a gigabyte of them costs dozens of full collections.
 */
export function releaseBuffer({ buffer, byteOffset, length }: Buffer): void {
  if (buffer.byteLength <= Buffer.poolSize || byteOffset + length < buffer.byteLength) return;
  (buffer as ArrayBuffer).transfer(0);
}
