import { quoteForSh } from "../acpclient/text.js";

/** The same command line, started in `folder`. agy runs commands in PowerShell on Windows. */
export function startingIn(folder: string, commandLine: string): string {
  return process.platform === "win32"
    ? `Set-Location -LiteralPath '${folder.replace(/['\u2018-\u201b]/g, "$&$&")}' -ErrorAction Stop; ${commandLine}`
    : `cd ${quoteForSh(folder)} || exit\n${commandLine}`;
}
