.PHONY: breaking completions snapshot release

lint: breaking

breaking: $(TOOLS)/.built ## Check that proto/ breaks no client of the last release
	@if tag=$$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null); then \
		old=$$(mktemp -d); trap 'rm -rf "$$old"' EXIT; \
		git archive "$$tag" buf.yaml proto | tar -x -C "$$old"; \
		echo "buf breaking, against $$tag"; buf breaking --against "$$old"; \
	else \
		echo 'buf breaking is skipped: this history has no release tag'; \
	fi

completions: ## Write the CLI's shell completions into bin/completions/
	mkdir -p bin/completions
	CGO_ENABLED=0 go build -trimpath -o bin/completions/lumen ./cmd/lumen
	cd bin/completions; ./lumen completion bash > lumen.bash; ./lumen completion zsh > _lumen; ./lumen completion fish > lumen.fish; rm lumen

snapshot: ## Build the release archives into dist/, and publish nothing (needs GoReleaser)
	goreleaser release --snapshot --clean

release: ## Draft a GitHub release of the tag at HEAD (needs GoReleaser and GITHUB_TOKEN)
	goreleaser release --clean
