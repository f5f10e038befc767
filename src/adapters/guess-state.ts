import { isAbsolute, join } from "node:path";
import type { Site } from "../acpclient/adapter.js";
import { entriesOf, inHome } from "../acpclient/paths.js";
import { SECRETS } from "../acpclient/process/sandbox/well-known.js";
import { OTHER_STATE } from "./without-adapter.js";

/** These start an agent that the next word names. */
const STARTER = /^(node|bun|bunx|deno|npx|npm|pnpm|yarn|tsx|python|uv|uvx|pipx|java|sh|bash|env|run|exec|dlx)$/;
/** These say nothing of whose program it is, or name a folder that is everyone's. */
const GENERAL =
  /^(custom|scripted|agent|acp|cli|index|main|server|bin|dist|build|lib|src|node|git|config|local|cache|tmp|usr|opt|home|root)$/;
const PARENTS = ["", ".config", ".local/share", ".local/state"];

const firstWord = (name: string): string => /[a-z]+/.exec(name.toLowerCase())?.[0] ?? "";

/** Where an agent keeps its state if no adapter says: in what bears its name, among the home's hidden folders. */
export function guessState(
  name: string,
  command: string[],
  { env }: Site,
  declared: (name: string) => string[] | undefined,
): string[] {
  const program =
    command.find((word) => !/^-|=/.test(word) && !STARTER.test(firstWord(word.replace(/.*\//, "")))) ?? "";
  const fromPath = program
    .split("/")
    .slice(-3)
    .map(firstWord)
    .findLast((word) => word && !GENERAL.test(word));
  const words = [firstWord(name), fromPath ?? ""].filter((word) => word && !GENERAL.test(word));

  const listed = words.flatMap((word) => (Object.hasOwn(OTHER_STATE, word) ? (OTHER_STATE[word] ?? []) : []));
  const found = PARENTS.flatMap((parent) =>
    entriesOf(inHome(env, parent))
      .filter(
        (entry) => !entry.isFile() && (parent || entry.name.startsWith(".")) && words.includes(firstWord(entry.name)),
      )
      .map((entry) => join(parent, entry.name)),
  );
  const moved = Object.entries(env).flatMap(([variable, value = ""]) =>
    words.includes(firstWord(variable)) && /_(HOME|DIR|ROOT)$/.test(variable) && isAbsolute(value) ? value : [],
  );
  const inTheHome = [...listed, ...found].filter((path) => !SECRETS.includes(path)).map((path) => inHome(env, path));
  return [...new Set([...inTheHome, ...moved, ...words.flatMap((word) => declared(word) ?? [])])];
}
