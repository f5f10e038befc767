import type { Wire } from "../adapter.js";
import { asString, asWire, isWire } from "./values.js";

/** A frame that carries a chunk of text, and its line on both sides of that text. */
interface ChunkShape {
  frame: Wire;
  before: string;
  after: string;
}

/** Learning a shape costs a second parse, so a stream that has none pays for it only now and then. */
const LEARN_EVERY = 8;
const MAX_SHAPE_LENGTH = 4096;

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The text of a frame that carries a message or thought chunk. */
export function chunkTextOf(frame: Wire): string | undefined {
  return asString(asWire(asWire(asWire(frame.params).update).content).text);
}

/** A copy of such a frame, with other text. */
export function withChunkText(frame: Wire, text: string): Wire {
  const params = frame.params as Wire;
  const update = params.update as Wire;
  return { ...frame, params: { ...params, update: { ...update, content: { ...(update.content as Wire), text } } } };
}

/**
 * Sorts the lines of an agent's stdout into JSON-RPC frames and other text. The chunks of a streamed answer differ only
 * in their text, so once their shape is known, only that text is parsed.
 */
export class FrameReader {
  #shape: ChunkShape | undefined;
  #misses = 0;

  constructor(
    private readonly onFrame: (frame: Wire, size: number) => void,
    private readonly onText: (text: string) => void,
  ) {}

  read(line: string): void {
    const chunk = this.#shape && readChunk(line, this.#shape);
    if (chunk) {
      this.onFrame(chunk, line.length);
      return;
    }
    // A banner or an escape code with no newline of its own may stand before the frame.
    const start = line.indexOf("{");
    const frame = start === -1 ? undefined : parse(line.slice(start));
    if (!isWire(frame) || frame.jsonrpc !== "2.0") {
      this.onText(line);
      return;
    }
    if (start > 0) this.onText(line.slice(0, start));
    else if (++this.#misses % LEARN_EVERY === 0) this.#shape = shapeOf(line, frame) ?? this.#shape;
    this.onFrame(frame, line.length);
  }
}

function readChunk(line: string, { frame, before, after }: ChunkShape): Wire | undefined {
  if (line.slice(0, before.length) !== before || !line.endsWith(after)) return undefined;
  const text = parse(line.slice(before.length, -after.length));
  return typeof text === "string" ? withChunkText(frame, text) : undefined;
}

function shapeOf(line: string, frame: Wire): ChunkShape | undefined {
  const text = line.length > MAX_SHAPE_LENGTH ? undefined : chunkTextOf(frame);
  if (text === undefined) return undefined;
  const encoded = JSON.stringify(text);
  const at = line.lastIndexOf(encoded);
  if (at === -1) return undefined;
  const [before, after] = [line.slice(0, at), line.slice(at + encoded.length)];
  // The same string may stand elsewhere in the frame. The place is right only if a change there changes the text.
  const probe = `${text}!`;
  return chunkTextOf(asWire(parse(before + JSON.stringify(probe) + after))) === probe
    ? { frame, before, after }
    : undefined;
}
