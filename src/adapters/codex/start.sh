#!/bin/sh
# What codex-acp starts in place of Codex. ACP_SUBAGENTS_CODEX holds the real command line, quoted for this shell.
eval "set -- $ACP_SUBAGENTS_CODEX \"\$@\""
unset ACP_SUBAGENTS_CODEX CODEX_PATH
exec "$@"
