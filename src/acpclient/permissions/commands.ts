/** Characters with which no shell chains, redirects or substitutes, in or out of quotes. */
const PLAIN_ARGUMENTS = /^[\p{L}\p{N}_@+=:,./\\*?'" -]*$/u;

/** A rule matches the whole command line; one that ends in ` *` also takes further plain arguments. */
export function commandMatches(rule: string, commandLine: string): boolean {
  const command = commandLine.trim();
  const wanted = rule.trim();
  if (!wanted.endsWith(" *")) return command === wanted;
  const stem = wanted.slice(0, -1);
  return `${command} `.startsWith(stem) && PLAIN_ARGUMENTS.test(command.slice(stem.length));
}
