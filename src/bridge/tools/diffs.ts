import { readFileSync, statSync } from "node:fs";
import type { ToolCallContent } from "@agentclientprotocol/sdk/unstable";
import { asString, asWires } from "../../acpclient/wire/values.js";
import { MAX_DIFF_BYTES } from "../limits.js";
import type { ToolUse } from "./vocabulary.js";

export type Diff = Extract<ToolCallContent, { type: "diff" }>;

/** A file's text; `null` if there is no such file; `undefined` if it is too large, binary or unreadable. */
export type Snapshot = string | null | undefined;

export function snapshot(path: string): Snapshot {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return null;
    const text = stats.isFile() && stats.size <= MAX_DIFF_BYTES ? readFileSync(path, "utf8") : undefined;
    return text?.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

/** What an edit's arguments say that it will do: the whole file for a write, snippets for a replacement. */
export function intendedDiffs({ args, paths: [path] }: ToolUse, before: Snapshot): Diff[] {
  if (!path) return [];
  const content = asString(args.Content ?? args.CodeContent);
  if (content !== undefined) {
    return [{ type: "diff", path, oldText: before, newText: args.Append ? (before ?? "") + content : content }];
  }
  return [args, ...asWires(args.ReplacementChunks)].flatMap((chunk) => {
    const oldText = asString(chunk.Target ?? chunk.TargetContent);
    const newText = asString(chunk.Replacement ?? chunk.ReplacementContent) ?? "";
    return oldText === undefined ? [] : [{ type: "diff", path, oldText, newText }];
  });
}
