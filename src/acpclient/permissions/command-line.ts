import { type Command, parse, type Redirection, type Statement, type Word } from "unbash";

/** A program and its arguments, as the shell will pass them. */
export interface PlainCommand {
  words: string[];
  /** Those of `words` that the shell replaces by the names of files. */
  globs: string[];
}

const MAX_LENGTH = 20_000;
/** What cmd.exe or PowerShell would act on, where bash sees a quoted or plain character. */
const ACTIVE_ON_WINDOWS = /[;&|<>$`%^(){}\r\n\u2018-\u201e]|^@/;

/**
 * The commands of a line that only pipes or chains plain ones. `undefined` for any other line: one that substitutes,
 * expands a variable, redirects to a file, has control flow, or does not parse.
 */
export function plainCommands(line: string, platform: string = process.platform): PlainCommand[] | undefined {
  // A shell joins a line that is broken inside a word before it looks for `$`, and the parser does not.
  if (line.length > MAX_LENGTH || /[^\P{C}\n\t]|\S\\\n/u.test(line)) return undefined;
  const script = parse(line);
  const found = script.commands.flatMap(({ command, background }) => (background ? [undefined] : commandsIn(command)));
  const commands = found.map((command) => command && toPlain(command));
  if (script.errors?.length || commands.length === 0 || !commands.every((command) => command !== undefined)) return;
  // There a `#` may start no comment, so nothing may be left unread.
  const isActive = (): boolean =>
    line.includes("#") || commands.some(({ words }) => words.some((word) => ACTIVE_ON_WINDOWS.test(word)));
  return platform === "win32" && isActive() ? undefined : commands;
}

function commandsIn(node: Statement["command"]): (Command | undefined)[] {
  if (node.type === "Command") return [node];
  const isChain = node.type === "AndOr" || (node.type === "Pipeline" && node.prefixes.length === 0);
  return isChain ? node.commands.flatMap(commandsIn) : [undefined];
}

function toPlain({ prefix, name, args, redirects }: Command): PlainCommand | undefined {
  if (!name || !redirects.every(touchesNoFile)) return undefined;
  const plain: PlainCommand = { words: [], globs: [] };
  for (const item of [...prefix.filter((one) => one.type === "Assignment"), name, ...args]) {
    const word = item.type === "Word" ? item : item.value;
    if (word.type !== "Word" || !isLiteral(word) || (item.type === "Assignment" && (item.index || item.append))) return;
    plain.words.push(item.type === "Word" ? word.value : `${item.name}=${word.value}`);
    if (word.parts?.some(({ type }) => type === "Glob")) plain.globs.push(word.value);
  }
  return plain;
}

/** A `~` is a home folder only at the start, and zsh reads `=name` there as a program's path. */
function isLiteral({ text, parts = [] }: Word): boolean {
  const isText = (part: { type: string; parts?: readonly { type: string }[] }): boolean =>
    /^(Literal|SingleQuoted|DoubleQuoted|Glob)$/.test(part.type) && (part.parts ?? []).every(isText);
  return !/^(~|=.)|^\w+=(.*:)?~/.test(text) && parts.every(isText);
}

function touchesNoFile(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect" || redirect.descriptor?.type === "FileDescriptorVariable") return false;
  const target = redirect.target?.text;
  return target === "/dev/null" || (redirect.operator === ">&" && (target === "1" || target === "2"));
}
