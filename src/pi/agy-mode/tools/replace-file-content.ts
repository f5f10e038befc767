import { readFile } from "node:fs/promises";
import { resolvePath } from "../../host/config-file.js";
import { paragraph, type Span } from "../../host/screen.js";
import { field, textOf } from "../../host/tools.js";
import { type AgyTool, forward } from "./define.js";
import { type Replacement, toUniqueEdit } from "./unique-edit.js";

export const replaceFileContent: AgyTool<Replacement & { TargetFile: string }> = {
  name: "replace_file_content",
  wraps: "edit",
  sequential: true,
  description:
    "Replace a piece of text in a file. If it occurs more than once, choose with StartLine and EndLine, or set AllowMultiple.",
  properties: {
    TargetFile: field("string", "The file's absolute path"),
    TargetContent: field("string", "The text to replace, exactly as it stands, white space included", { minLength: 1 }),
    ReplacementContent: field("string", "The text to put in its place"),
    AllowMultiple: field("boolean", "Replace every occurrence in the range"),
    StartLine: field("integer", "The first line of the range to look in, counted from 1"),
    EndLine: field("integer", "The last line of that range"),
    Instruction: field("string", "What the change is"),
    Description: field("string", "Why it is made"),
    TargetLintErrorIds: { type: "array", description: "Lint errors that it mends", items: { type: "string" } },
  },
  required: ["TargetFile", "TargetContent", "ReplacementContent"],
  subject: ({ TargetFile }) => TargetFile,
  renderResult(result, _view, theme) {
    const { diff = textOf(result) } = (result.details ?? {}) as { diff?: string };
    const colorOf = (line: string): Span[0] => (line[0] === "+" ? "success" : line[0] === "-" ? "error" : "toolOutput");
    return paragraph(
      theme,
      diff.split(/^/m).map((line) => [colorOf(line), line]),
    );
  },
  async run(params, call) {
    const path = resolvePath(call.ctx.cwd, params.TargetFile);
    // Pi's edit reports a file that cannot be read, and refuses an edit that no longer fits the file.
    const text = new TextDecoder().decode(await readFile(path).catch(() => undefined));
    return forward(call, "edit", { path, edits: [toUniqueEdit(text, params)] });
  },
};
