import { field } from "../../host/tools.js";
import { type AgyTool, forward } from "./define.js";

const MAX_LINES = 800;

interface Params {
  AbsolutePath: string;
  StartLine?: number;
  EndLine?: number;
  ContentOffset?: number;
}

export const viewFile: AgyTool<Params> = {
  name: "view_file",
  wraps: "read",
  description: `Show a text file or an image. Text comes at most ${MAX_LINES} lines or 50 KB at a time, with a note on where to go on.`,
  properties: {
    AbsolutePath: field("string", "The file"),
    StartLine: field("integer", "The first line to show, counted from 1"),
    EndLine: field("integer", "The last line to show"),
    ContentOffset: field("integer", "Skip this many bytes of the lines shown", { minimum: 0 }),
  },
  required: ["AbsolutePath"],
  subject: ({ AbsolutePath = "", StartLine, EndLine }) =>
    StartLine || EndLine ? `${AbsolutePath}:${StartLine ?? 1}-${EndLine ?? ""}` : AbsolutePath,
  async run({ AbsolutePath, StartLine, EndLine, ContentOffset }, call) {
    const offset = Math.max(StartLine ?? 1, 1);
    const limit = Math.min(EndLine ? EndLine - offset + 1 : MAX_LINES, MAX_LINES);
    if (limit < 1) throw new Error(`EndLine ${EndLine} comes before StartLine ${offset}.`);
    const result = await forward(call, "read", { path: AbsolutePath, offset, limit });
    const [part, ...others] = result.content;
    if (result.isError || part?.type !== "text" || others.length > 0) return result;
    const text = part.text.replace(/Use offset=(\d+) to continue\.\]$/, "Use StartLine=$1 to continue.]");
    return { ...result, content: [{ type: "text", text: Buffer.from(text).subarray(ContentOffset).toString() }] };
  },
};
