.PHONY: build test test-e2e demo bench soak clean

# The end-to-end tests drive a few other programs. Where micromamba is present they come from conda-forge into .tools;
# elsewhere those on PATH are used.
TOOLS := bubblewrap socat ripgrep powershell shellcheck actionlint openssh openssl uv temporalio-cli
WITH_TOOLS := PATH="$(CURDIR)/.tools/bin:$$PATH"
# The other targets take the system's bubblewrap, or else Debian's or conda-forge's, unpacked into .bubblewrap.
WITH_BUBBLEWRAP := PATH="$$PATH:$(CURDIR)/.bubblewrap/bin"

build: node_modules/.package-lock.json
	npm run build

# Types (as part of the build), lint and the node:test suite.
test: build .bubblewrap/.ready
	npm run lint
	$(WITH_BUBBLEWRAP) npm test

test-e2e: build e2e/node_modules/.package-lock.json e2e/more-agents/node_modules/.package-lock.json .tools/.ready
	$(WITH_TOOLS) node scripts/run-tests.mjs --test-concurrency=2 e2e

demo: build e2e/node_modules/.package-lock.json .bubblewrap/.ready
	$(WITH_BUBBLEWRAP) node --import tsx e2e/demo.ts

# One suite: make bench SUITES=floods
bench: build bench/node_modules/.package-lock.json e2e/node_modules/.package-lock.json .tools/.ready
	$(WITH_TOOLS) node bench/run.mjs $(SUITES)

soak: build .tools/.ready
	$(WITH_TOOLS) node --expose-gc bench/soak.mjs

clean:
	rm -rf dist .tools .bubblewrap node_modules e2e/node_modules e2e/more-agents/node_modules bench/node_modules

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts

.bubblewrap/.ready:
	rm -rf .bubblewrap && mkdir .bubblewrap
	if [ "$$(uname)" != Linux ] || command -v bwrap >/dev/null; then :; \
	elif (cd .bubblewrap && apt-get download bubblewrap && dpkg -x *.deb . && ln -s usr/bin bin) >/dev/null 2>&1; then touch $@; \
	elif command -v micromamba >/dev/null; then \
	  rm -rf .bubblewrap && micromamba create --yes --quiet --prefix "$(CURDIR)/.bubblewrap" --channel conda-forge bubblewrap && touch $@; \
	else echo "bubblewrap was not found and could not be fetched. Install it to have a sandbox."; fi

.tools/.ready: Makefile
	rm -rf .tools
	if command -v micromamba >/dev/null; then \
	  micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --channel conda-forge $(TOOLS) && touch $@; \
	else echo "micromamba was not found, so these must be on PATH: $(TOOLS)"; fi
