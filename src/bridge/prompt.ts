import { mkdtemp, writeFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk/unstable";
import { SubagentError } from "../acpclient/errors.js";

/** Print mode takes text alone, so every attachment is saved under `folder` and named by its path. */
export async function promptText(blocks: ContentBlock[], folder: string): Promise<string> {
  const parts: string[] = [];
  for (const block of blocks) parts.push(await textOf(block, folder));
  const text = parts.join("\n\n");
  // agy starts no turn for an empty message, and so never ends one.
  if (!text.trim()) throw new SubagentError("invalid_request", "The prompt is empty.", "Send some text or a file.");
  return text;
}

export function linkedFiles(blocks: ContentBlock[]): string[] {
  return blocks.flatMap((block) => (block.type === "resource_link" ? placeOf(block.uri) : [])).filter(isAbsolute);
}

async function textOf(block: ContentBlock, folder: string): Promise<string> {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `Attached: ${JSON.stringify(placeOf(block.uri))}`;
    case "resource": {
      const { resource } = block;
      const content = "text" in resource ? resource.text : Buffer.from(resource.blob, "base64");
      const saved = await save(folder, fileName(resource.uri, resource.mimeType), content);
      return `${saved}, a copy of ${JSON.stringify(placeOf(resource.uri))}`;
    }
    default: {
      const uri = ("uri" in block && block.uri) || block.type;
      return save(folder, fileName(uri, block.mimeType), Buffer.from(block.data, "base64"));
    }
  }
}

async function save(folder: string, name: string, content: string | Buffer): Promise<string> {
  const file = join(await mkdtemp(join(folder, "a")), name);
  await writeFile(file, content, { mode: 0o400 });
  return `Attached: ${JSON.stringify(file)}`;
}

function placeOf(uri: string): string {
  try {
    return fileURLToPath(uri);
  } catch {
    return uri;
  }
}

/** A harmless name that keeps the extension, by which agy tells an image from text. */
function fileName(uri: string, mimeType: string | null | undefined): string {
  const last = placeOf(uri).split(/[\\/]/).at(-1) ?? "";
  const name = last.slice(-80).replace(/[^\w.-]|^\.|\.$/g, "_") || "attachment";
  const extension = /^(?:image|audio|video)\/(\w+)|\/(pdf)$/.exec(mimeType ?? "");
  return extension && !name.includes(".") ? `${name}.${extension[1] ?? extension[2]}` : name;
}
