import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Pi } from "../../host/api.js";
import { resolvePath } from "../../host/config-file.js";
import { field, isBuiltIn } from "../../host/tools.js";
import { type AgyTool, type Call, forward } from "./define.js";

interface Params {
  TargetFile: string;
  CodeContent: string;
  Overwrite?: boolean;
  Append?: boolean;
}

export function writeToFile(pi: Pi): AgyTool<Params> {
  return {
    name: "write_to_file",
    wraps: "write",
    sequential: true,
    description: "Create a file, and its folders. For a file that exists, set either Overwrite or Append.",
    properties: {
      TargetFile: field("string", "The file's absolute path"),
      CodeContent: field("string", "The text to write"),
      Overwrite: field("boolean", "Replace all that the file holds"),
      Append: field("boolean", "Add to the end of the file"),
      Description: field("string", "Why the file is written"),
      ArtifactMetadata: {
        type: "object",
        description: "For a document meant for the user",
        properties: { Summary: field("string", "What it holds") },
      },
    },
    required: ["TargetFile", "CodeContent"],
    subject: ({ TargetFile }) => TargetFile,
    async run({ TargetFile, CodeContent, Overwrite, Append }, call) {
      if (Overwrite && Append) throw new Error("Set only one of Overwrite and Append.");
      // Resolved here, so that the file we look at is the one that pi writes.
      const path = resolvePath(call.ctx.cwd, TargetFile);
      const isLocal = isBuiltIn(pi, "write");
      if (Overwrite || !(existsSync(path) || (!isLocal && (await isReadable(path, call))))) {
        return forward(call, "write", { path, content: CodeContent });
      }
      if (!Append) throw new Error(`${path} exists. Set Overwrite or Append, or use replace_file_content.`);
      // Pi has no append, so the whole file goes through `write`. That is safe only for text that we can read exactly.
      if (!isLocal) throw new Error("Append does not work with this session's write tool. Use replace_file_content.");
      const before = await readFile(path);
      if (!isUtf8(before)) throw new Error(`${path} is not UTF-8 text. Append to it with run_command.`);
      return forward(call, "write", { path, content: before.toString() + CodeContent });
    },
  };
}

async function isReadable(path: string, call: Call): Promise<boolean> {
  return !(await call.ctx.executeTool("read", { path, limit: 1 })).isError;
}
