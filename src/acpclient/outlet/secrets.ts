import { existsSync } from "node:fs";
import { unescape as decode } from "node:querystring";
import type { Env, McpServer } from "../request.js";

// Names are matched as their words in upper case, joined by `_`. Only the last word says what a value is.
const PASSWORD_NAME = /(PASS(WORD|WD|PHRASE)|(^|_)PASS|_PWD?)$/;
const TOKEN_NAME = /(TOKEN|SECRET|(API|ACCESS|PRIVATE|SECRET)_?KEYS?|(^|_)(PAT|COOKIE|AUTHORIZATION))$/;
/** Such a name may hold a credential, as `STRIPE_KEY` does, or a word, as `SORT_KEY` does. */
const DOUBTFUL_NAME = /(^|_)((API)?KEYS?|TOKENS?|SECRETS?|PASSWORD|AUTH|CREDENTIALS?|SIG)(_|$)/;
/** These give access without being a password or a token, or name the file that does. */
const ACCESS_NAME =
  /(ACCESS_KEY_ID|CREDENTIALS?|(TOKEN|SECRET|PASSWORD|CREDENTIALS)_(FILE|URI)|WEBHOOK(_URL)?|_DSN|^(OP|BW)_SESSION.*)$/;
const HARMLESS_NAME =
  /_(FILE|PATH|DIR|URL|URI|ID|ARN|NAME|COMMAND|TYPE|HEADER|SOCK)$|(PUBLIC|PUBLISHABLE|CACHE|IDEMPOTENCY|GPG)_KEY$/;

/** No token looks like `<your key>` or `my-tls-cert`. */
const PLACEHOLDER = /^([<[]\D*[>\]]|[a-z_. -]{0,15}|[A-Z_]{0,15})$/;

const URL_USER = /:\/\/([^/\s:@]*)(?::([^/\s]+))?@/g;
const URL_PASSWORD = /:\/\/(?:[^/\s:@]*:[^/\s]+|[^/\s:@]{20,})@/g;
/** A setting inside a value: in a query, a connection string, a header, JSON or a command line. */
const SETTING = /(?<![\w.-])([\w.-]+)(?:=|["']: ?|: )["']?(?=((?:Bearer |Basic )?[^\s&;,"']{1,2048}))/g;
/** A default password such as `postgres` is also a word, and hiding it would corrupt answers. */
export const ORDINARY = /^([A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,15})[.:]?$/;

/** Whether text reads like `created_at` or `oauth2-proxy`, and not like something drawn at random. */
export function readsAsWords(text: string): boolean {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  const isUnspeakable = /[^\w./:@ -]|\d{9}|[a-z]{16}|[A-Z]{16}|[b-df-hj-np-tv-xz]{7}/.test(text);
  if (isUnspeakable || count(/\d(?=[a-z])|[a-z](?=\d)/gi) > 4) return false;
  // In camel case a capital starts a word, and few words are shorter than three letters.
  return count(/[a-z]/g) === 0 || count(/[A-Z](?![a-z]{2})/g) <= 2;
}

function isPath(value: string): boolean {
  return (
    /^[~.]\.?[/\\]|^[\w./-]+\/[\w-]+\.[a-z]{2,5}$|^\w+:\/\//.test(value) || (/[/\\]/.test(value) && existsSync(value))
  );
}

function wordsOf(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])|[^a-zA-Z\d]+/g, "_").toUpperCase();
}

function isCredential(name: string, value: string): boolean {
  const words = wordsOf(name);
  if (value.length < 6 || ORDINARY.test(value) || HARMLESS_NAME.test(words)) return false;
  const looksSecret =
    PASSWORD_NAME.test(words) ||
    (TOKEN_NAME.test(words) && value.length >= 8 && !PLACEHOLDER.test(value)) ||
    (DOUBTFUL_NAME.test(words) && value.length >= 12 && /^[\w+/=.:~-]+$/.test(value) && !readsAsWords(value));
  return looksSecret && !isPath(value);
}

/** The credentials among these variables or headers, as they may be written in text, in JSON and in a URL. */
export function secretsIn(values: Env = {}): string[] {
  const settings = Object.entries(values).flatMap(([name, value = ""]) => [
    // Of a key in several lines, the frame around it is no secret.
    ...value.split("\n").map((line) => [/^-----|^\s*[{}]\s*$/.test(line) ? "" : name, line.trim()]),
    ...Array.from(value.matchAll(SETTING), (match) => match.slice(1)),
    ...Array.from(value.matchAll(URL_USER), ([, user, password]) => (password ? ["PASS", password] : ["KEY", user])),
  ]);
  return settings
    .map(([name = "", value = ""]) => [name, value.replace(/^(Bearer|Basic|token) +/i, "")] as const)
    .filter(([name, value]) => isCredential(name, value))
    .flatMap(([, value]) => [value, JSON.stringify(value).slice(1, -1), decode(value)])
    .filter((form) => form.length >= 6);
}

/** Wider than what is redacted: withholding a password that reads like a word corrupts nothing. */
export function holdsSecret(name: string, value = ""): boolean {
  const words = wordsOf(name);
  const isNamedSo = [PASSWORD_NAME, TOKEN_NAME, ACCESS_NAME].some((pattern) => pattern.test(words));
  if (isNamedSo) return !/^(|true|false|\d{1,3})$/i.test(value);
  return /:\/\/[^/\s:@]*:[^/\s]+@|PRIVATE KEY-----/.test(value) || secretsIn({ [name]: value }).length > 0;
}

/** A file of settings or a shell's start-up file, with its credentials left blank. A proxy keeps its password. */
export function withoutSecrets(text: string): string {
  const cleanLine = (line: string): string => {
    if (/^\W*(export +)?[\w.-]*proxy\w*\s*[=:]/i.test(line)) return line;
    const [, start = "", name = "", value = ""] =
      /^((?:.*?[\s/:"'])??([\w.-]+)["']?\s*[=:]\s*)(?!\/)["']?([^\s"']*)["']?\s*$/.exec(line) ?? [];
    const isSecret =
      /_auth$|AuthIdent$|^BUNDLE_\w+__/.test(name) || (!value.includes("://") && holdsSecret(name, value));
    if (isSecret && !/^\$(\{\w+\}|\w+)$/.test(value)) return `${start}""`;
    const secrets = secretsIn({ line: line.replace(URL_USER, "://") });
    return secrets.reduce((rest, secret) => rest.replaceAll(secret, ""), line.replace(URL_PASSWORD, "://"));
  };
  return text
    .replace(/(<(?:password|passphrase)>)[^<]*|(key="(?:ClearText)?Password" +value=")[^"]*/gi, "$1$2")
    .replace(/^.{1,2000}$/gm, cleanLine);
}

export function secretsOfServer(server: McpServer): string[] {
  if (!("command" in server)) return secretsIn({ ...server.headers, url: server.url });
  return secretsIn({ ...server.env, args: server.args?.join("\n").replace(/^(--[\w-]+)\n(?!-)/gm, "$1=") });
}
