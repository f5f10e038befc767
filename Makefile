.PHONY: build test test-e2e demo bench soak clean

INSTALLED := node_modules/.package-lock.json

$(INSTALLED): package-lock.json
	npm ci --ignore-scripts

build: $(INSTALLED)
	npm run build

# Lint, types (as part of the build) and the node:test suite.
test: build
	npm run lint
	npm test

clean:
	rm -rf dist .tools node_modules e2e/node_modules bench/node_modules
