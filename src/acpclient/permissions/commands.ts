import { plainCommands } from "./command-line.js";

/** Arguments with which a program that seems only to look writes a file or starts another program. */
const ACTING_ARGUMENTS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    git: /^--(ou(?!rs)|op(?!t)|ext-|textc|filters|exec|upload-|receive-|config-env|help)|^-[a-zA-Z]*O/,
    rg: /^--(pre(?!tty)|hostname-bin)/,
    sort: /^--(o|com|t)|^-[a-zA-Z]*[oT]/,
    find: /^-(exec|ok|delete|fprint|fls)/,
    tree: /^-[a-zA-Z]*[oR]/,
  }),
);

/** Arguments with which a search follows links, takes in what git ignores, or reads names from elsewhere. */
const STRAYING_ARGUMENTS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    git: /^--no-(ind|exc)/,
    rg: /^--(follow|unrestricted|no-ignore|search-zip)|^-[a-zA-Z]*[Luz]/,
    grep: /^--der|^-[a-zA-Z]*R/,
    find: /^-(L|follow|files0)/,
    ls: /^--der|^-[a-zA-Z]*L/,
    sort: /^--f/,
    wc: /^--f/,
    tail: /^--f|^-[a-zA-Z]*[fF]/,
  }),
);

const LOOKING_PROGRAM = /^(rg|grep|find|ls|cat|head|tail|wc|nl|sort|cut|pwd|echo)$/;
const LOOKING_GIT =
  /^(diff|log|show|status|blame|grep|shortlog|ls-files|ls-tree|rev-parse|rev-list|merge-base|diff-tree|show-ref)$/;

function hasArgument(table: ReadonlyMap<string, RegExp>, program: string, args: string[]): boolean {
  const pattern = table.get(program.replace(/.*[/\\]|\.exe$/g, ""));
  return args.some((arg) => pattern?.test(arg));
}

/** Whether a rule names the command. One that ends in ` *` takes further arguments, but none that makes a looker act. */
export function matchesRule(rule: string, words: string[]): boolean {
  const [parsed, ...others] = plainCommands(rule) ?? [];
  if (!parsed || others.length > 0) return false;
  const isOpen = rule.trimEnd().endsWith(" *");
  const stem = isOpen ? parsed.words.slice(0, -1) : parsed.words;
  const rest = words.slice(stem.length);
  if (stem.some((word, index) => word !== words[index])) return false;
  return isOpen ? !hasArgument(ACTING_ARGUMENTS, words[0] ?? "", rest) : rest.length === 0;
}

/** A rule may also be a whole line of any kind, which a closing ` *` extends by plain arguments. */
export function matchesLine(rule: string, commandLine: string): boolean {
  const [line, wanted] = [commandLine.trim(), rule.trim()];
  if (!wanted.endsWith(" *")) return line === wanted;
  const stem = wanted.slice(0, -1);
  if (plainCommands(wanted)?.length === 1 || !`${line} `.startsWith(stem)) return false;
  return /^[\p{L}\p{N}_@+=:,./*? -]*$/u.test(line.slice(stem.length));
}

/** The arguments of a command that only looks at files, any of which may name one. `undefined` for another command. */
export function lookedAt([program = "", ...args]: string[]): string[] | undefined {
  const [first = "", second = ""] = args[0] === "--no-pager" ? args.slice(1) : args;
  const looks =
    LOOKING_PROGRAM.test(program) ||
    (program === "git" && (LOOKING_GIT.test(first) || `${first} ${second}` === "branch --show-current")) ||
    (program === "sed" && first === "-n" && /^\d+(,(\d+|\$))?p$/.test(second) && !args.join(" ").includes(" -"));
  if (!looks || [ACTING_ARGUMENTS, STRAYING_ARGUMENTS].some((table) => hasArgument(table, program, args))) return;
  return args.map((arg) => arg.replace(/^--[\w-]+=|^-[a-zA-Z]+(?=[./])/, ""));
}
