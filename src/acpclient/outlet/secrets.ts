import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Env, McpServer } from "../request.js";

const SECRET_NAME = /(^|[_-])((API)?KEYS?|TOKEN|SECRET|PASSWD|PAT|COOKIE|AUTHORIZATION)([_-]|$)|PASSWORD/i;
const POINTER_NAME = /_(FILE|PATH|DIR|URL|URI|ID|NAME|COMMAND|TYPE|HEADER)$/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/\s:@]*:([^/\s@]+)@/;
/** A default password such as `postgres` is also a word, and hiding it would corrupt answers. */
const ORDINARY = /^([a-z]{1,15}|\d{1,15})$/i;
const MIN_LENGTH = 8;

/** The values among these variables or headers that must not be shown. */
export function secretsIn(values: Env): string[] {
  return Object.entries(values)
    .flatMap(([name, value = ""]) =>
      SECRET_NAME.test(name) && !POINTER_NAME.test(name) ? value.split("\n") : (URL_PASSWORD.exec(value)?.[1] ?? []),
    )
    .map((value) => value.trim().replace(/^(Bearer|Basic|token) +/i, ""))
    .filter(
      (value) => value.length >= MIN_LENGTH && !ORDINARY.test(value) && !(isAbsolute(value) && existsSync(value)),
    );
}

export function secretsOfServer(server: McpServer): string[] {
  if ("command" in server) return secretsIn(server.env ?? {});
  return secretsIn({ ...server.headers, ...Object.fromEntries(new URL(server.url).searchParams), url: server.url });
}
