import { createHash } from "node:crypto";
import { isWire } from "./wire/values.js";

/** A short hash of JSON data, in which the order of an object's fields does not count. Stored files are named by it. */
export function fingerprint(value: unknown): string {
  const sorted = (_: string, part: unknown): unknown =>
    isWire(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex").slice(0, 16);
}
