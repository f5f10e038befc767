import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, extname } from "node:path";
import { pathToFileURL } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk/unstable";
import type { Wire } from "../adapter.js";
import { messageOf, SubagentError } from "../errors.js";
import { isInside } from "../paths.js";
import type { Attachment } from "../request.js";

/** The kinds of media that models take. Any other file goes as text if it is text, and as a link if not. */
const MEDIA_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".wav": "audio/wav",
  ".mp3": "audio/mpeg",
  ".ogg": "audio/ogg",
  ".flac": "audio/flac",
};

/** Agents take a prompt that starts with one of these as a command of their own, such as `/logout`. */
const COMMAND_START = /^[\s\p{C}]*[/$!]/u;

/**
 * The content of a `session/prompt`. Only text and media blocks reach every agent's model: some ignore the text of a
 * `resource`, and some drop the images of a prompt that also holds a link.
 */
export async function promptBlocks(prompt: string, attachments: Attachment[], accepts: Wire): Promise<ContentBlock[]> {
  const attached = await Promise.all(attachments.map((item) => attachmentBlock(item, accepts)));
  const hasMedia = attached.some(({ type }) => type === "image" || type === "audio");
  const unlinked = (block: ContentBlock): ContentBlock =>
    block.type === "resource_link"
      ? { type: "text", text: `\n\nAttached file, to read from disk: ${block.uri}` }
      : block;
  return [textBlock(prompt), ...(hasMedia || accepts.resourceLink === false ? attached.map(unlinked) : attached)];
}

export function textBlock(prompt: string): ContentBlock {
  return { type: "text", text: COMMAND_START.test(prompt) ? `Task: ${prompt}` : prompt };
}

export async function contentOf(attachment: Attachment): Promise<{ name: string; mimeType?: string; bytes: Buffer }> {
  if (typeof attachment !== "string") return { ...attachment, bytes: Buffer.from(attachment.data) };
  const mimeType = MEDIA_TYPES[extname(attachment).toLowerCase()];
  return { name: basename(attachment), mimeType, bytes: await read(attachment) };
}

async function attachmentBlock(attachment: Attachment, accepts: Wire): Promise<ContentBlock> {
  const isFile = typeof attachment === "string";
  const { name, mimeType, bytes } = await contentOf(attachment);

  for (const type of ["image", "audio"] as const) {
    if (mimeType?.startsWith(`${type}/`) && accepts[type]) return { type, mimeType, data: bytes.toString("base64") };
  }
  if (isUtf8(bytes) && !bytes.includes(0)) {
    const text = new TextDecoder().decode(bytes);
    return { type: "text", text: `\n\nAttached file ${JSON.stringify(name)}:\n${text}` };
  }
  if (isFile) return { type: "resource_link", uri: pathToFileURL(attachment).href, name, mimeType };
  const message = `This agent cannot take the attachment "${name}" (${mimeType}) from memory.`;
  throw new SubagentError("invalid_request", message, "Save it to a file and attach the path.");
}

function read(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw new SubagentError(
      "invalid_request",
      `Cannot read an attachment: ${messageOf(error)}.`,
      "Check its path and mode.",
    );
  });
}

const MOST_INSTRUCTION_BYTES = 1 << 20;

/** The project's instruction files, for an agent that will not read them. A link out of the project is not followed. */
export function instructionBlocks(files: string[], top: string): ContentBlock[] {
  const isPlain = (place: string): boolean =>
    isInside(top, place) &&
    /\.md$/i.test(place) &&
    statSync(place).isFile() &&
    statSync(place).size < MOST_INSTRUCTION_BYTES;
  return [...new Set(files.map((file) => realpathSync.native(file)))].filter(isPlain).map((file) => ({
    type: "text",
    text: `The project's instructions, from ${JSON.stringify(file)}:\n\n${new TextDecoder().decode(readFileSync(file))}\n\n`,
  }));
}

/** The caller's instructions, for an agent that has no other way to take them. */
export function roleBlock(instructions: string): ContentBlock {
  return { type: "text", text: `Follow these instructions for the whole of this conversation:\n\n${instructions}\n\n` };
}

/** Tells an agent of a conversation that it cannot resume. */
export function retelling(history: string): ContentBlock[] {
  const text = `For context, this is our conversation so far, without your tool calls:\n\n${history}The request now is:\n\n`;
  return history ? [{ type: "text", text }] : [];
}

/** Tells an agent again of a prompt that it has dropped from its history. */
export function recap(prompt: ContentBlock[], said: string): ContentBlock[] {
  const opening = "For context, you were given this request earlier:\n\n";
  const reply = said ? ` You had begun to answer:\n\n${said}` : "";
  const closing = `\n\nIt was cancelled, so go on with it only if you are asked to.${reply}\n\nThe request now is:\n\n`;
  return [{ type: "text", text: opening }, ...prompt, { type: "text", text: closing }];
}
