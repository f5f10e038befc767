.PHONY: build test test-e2e demo bench soak clean

# Codex, pi and acpx need Node 22 or later, and the end-to-end tests drive a few other programs. Where micromamba
# is present they come from conda-forge into .tools; elsewhere those on PATH are used.
TOOLS := nodejs=24 powershell shellcheck actionlint openssh uv
WITH_TOOLS := PATH="$(CURDIR)/.tools/bin:$$PATH"

build: node_modules/.package-lock.json
	npm run build

# Types (as part of the build), lint and the node:test suite.
test: build
	npm run lint
	npm test

test-e2e: build e2e/node_modules/.package-lock.json .tools/.ready
	$(WITH_TOOLS) node scripts/run-tests.mjs --test-concurrency=1 e2e

demo: build e2e/node_modules/.package-lock.json
	node --import tsx e2e/demo.ts

# One suite: make bench SUITES=floods
bench: build bench/node_modules/.package-lock.json e2e/node_modules/.package-lock.json .tools/.ready
	$(WITH_TOOLS) node bench/run.mjs $(SUITES)

soak: build
	$(WITH_TOOLS) node --expose-gc bench/soak.mjs

clean:
	rm -rf dist .tools node_modules e2e/node_modules bench/node_modules

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts

.tools/.ready: Makefile
	rm -rf .tools
	if command -v micromamba >/dev/null; then \
	  micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --channel conda-forge $(TOOLS) && touch $@; \
	else echo "micromamba was not found, so these must be on PATH: $(TOOLS)"; fi
