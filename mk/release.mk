# LAST_RELEASE names the commit that this one must stay compatible with.
LAST_RELEASE := $(shell cat LAST_RELEASE)

# Unpacks that commit into $$old, until the recipe's line ends.
UNPACK_RELEASE = git cat-file -e $(LAST_RELEASE) || { echo 'this clone lacks the last release: run git fetch --unshallow' >&2; exit 1; }; \
	old=$$(mktemp -d); trap 'rm -rf "$$old"' EXIT; git archive $(LAST_RELEASE) | tar -x -C "$$old"

.PHONY: breaking breaking-proto breaking-go breaking-migrations test-release completions snapshot release

lint: breaking

breaking: breaking-proto breaking-go breaking-migrations ## Check that proto/, pkg/ and migrations/ break no user of the last release

breaking-proto: $(TOOLS)/.built
	@$(UNPACK_RELEASE); buf breaking --against "$$old"

# A new RPC adds a method to its generated interfaces, which buf judges and apidiff would refuse.
breaking-go: $(TOOLS)/.built
	@$(UNPACK_RELEASE); module=$$(GOWORK=off go list -m); \
	{ (cd "$$old"; GOWORK=off apidiff -m -w api "$$module") && GOWORK=off apidiff -m -incompatible "$$old/api" "$$module"; } \
		> "$$old/changes" 2> "$$old/log" || { cat "$$old/log" >&2; exit 1; }; \
	awk '/^- (\.|package [^ ]*)\/pkg\// && !/^- \.\/pkg\/gen\/.*: added$$/ { print; broken = 1 } END { exit broken }' "$$old/changes" || \
		{ echo 'pkg/ breaks programs written against the last release' >&2; exit 1; }

breaking-migrations:
	@git diff --exit-code --stat --no-renames --diff-filter=a $(LAST_RELEASE) -- 'migrations/*.sql' || \
		{ echo 'a released migration has changed: restore it, and add a new one' >&2; exit 1; }

test-release: ## Upgrade a deployment of the last release, and run its programs against this one
	$(UNPACK_RELEASE); GOWORK=off go build -C "$$old" -trimpath -o $(CURDIR)/bin/release/ ./cmd/... ./examples/worker
	go test -tags release -count=1 -timeout 15m ./test/release

completions: ## Write the CLI's shell completions into bin/completions/
	mkdir -p bin/completions
	CGO_ENABLED=0 go build -trimpath -o bin/completions/lumen ./cmd/lumen
	cd bin/completions; ./lumen completion bash > lumen.bash; ./lumen completion zsh > _lumen; ./lumen completion fish > lumen.fish; rm lumen

snapshot: ## Build the release archives into dist/, and publish nothing (needs GoReleaser)
	goreleaser release --snapshot --clean

release: ## Draft a GitHub release of the tag at HEAD (needs GoReleaser and GITHUB_TOKEN)
	goreleaser release --clean
