#!/usr/bin/env pwsh
# Installs Google Antigravity's ACP server. Options go to `subagent install`; try --help.

function Stop-Install([string] $Message) {
  [Console]::Error.WriteLine("install-agy-acp: $Message")
  exit 1
}

# Progress goes to stderr, which Windows PowerShell takes for an error if the caller's preference is Stop.
$ErrorActionPreference = 'Continue'

if (-not (Get-Command node -ErrorAction SilentlyContinue)) {
  Stop-Install 'Node.js is missing. Install version 26 or later from https://nodejs.org, then run this again.'
}
$nodeVersion = node --version
if ([version]($nodeVersion -replace '^v|-.*$') -lt [version]'26.0') {
  Stop-Install "Node.js $nodeVersion is too old. Install version 26 or later from https://nodejs.org."
}

$elsewhere = 'Run this from a clone of acp-subagents, or from its installed package.'
if (-not $PSScriptRoot) { Stop-Install $elsewhere }
$root = Split-Path -Parent $PSScriptRoot
$cli = Join-Path $root 'dist/cli.js'

if (-not (Test-Path -LiteralPath $cli)) {
  if (-not (Test-Path -LiteralPath (Join-Path $root 'package-lock.json'))) { Stop-Install $elsewhere }
  [Console]::Error.WriteLine("Building acp-subagents in $root")
  $built = $false
  Push-Location -LiteralPath $root
  try {
    if (Get-Command npm -ErrorAction SilentlyContinue) {
      npm ci --ignore-scripts --include=dev --no-audit --no-fund | ForEach-Object { [Console]::Error.WriteLine($_) }
      if ($LASTEXITCODE -eq 0) { npm run build | ForEach-Object { [Console]::Error.WriteLine($_) } }
      $built = $LASTEXITCODE -eq 0
    }
  } finally {
    Pop-Location
  }
  if (-not $built) { Stop-Install "The build failed. It needs npm, and a way to npm's registry." }
}

node $cli install agy @args
exit $LASTEXITCODE
