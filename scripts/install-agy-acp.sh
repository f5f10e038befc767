#!/bin/sh
# Installs Google Antigravity's ACP server. Options go to `subagent install`; try --help.
set -eu

fail() {
  echo "install-agy-acp: $1" >&2
  exit 1
}

command -v node >/dev/null 2>&1 ||
  fail "Node.js is missing. Install version 26 or later from https://nodejs.org, then run this again."
node -e 'process.exit(parseInt(process.versions.node, 10) < 26 ? 1 : 0)' ||
  fail "Node.js $(node --version) is too old. Install version 26 or later from https://nodejs.org."

# Through any link to this script, to the clone or package that holds it.
root=$(node -p 'require("path").resolve(require("fs").realpathSync(process.argv[1]), "../..")' -- "$0")

if [ ! -f "$root/dist/cli.js" ]; then
  [ -f "$root/package-lock.json" ] || fail "Run this from a clone of acp-subagents, or from its installed package."
  echo "Building acp-subagents in $root" >&2
  (cd "$root" && npm ci --ignore-scripts --include=dev --no-audit --no-fund && npm run build) >&2 ||
    fail "The build failed. It needs npm, and a way to npm's registry."
fi

exec node "$root/dist/cli.js" install agy "$@"
