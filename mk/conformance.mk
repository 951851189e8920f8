.PHONY: conformance agents

CONFORMANCE_NODE := $(CURDIR)/bin/node

conformance: ## Run egress and the bridge against MCP programs that others wrote (needs Node 22, or micromamba to fetch it)
	export PATH="$(CONFORMANCE_NODE)/bin:$$PATH"; \
	node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || \
		micromamba create --yes --quiet --prefix "$(CONFORMANCE_NODE)" --channel conda-forge nodejs=22; \
	(cd test/conformance && npm ci); \
	go test -tags conformance -count=1 -timeout 15m ./test/conformance/

# unshare gives the tests a network of their own, so the agents can reach nothing but loopback.
agents: ## Try the recipes for Claude Code and Codex with the real programs, offline (Linux; installs 700 MB from npm)
	cd test/conformance/agents && npm ci
	go mod download
	unshare --net $$([ "$$(id -u)" = 0 ] || echo --user --map-current-user --keep-caps) \
		sh -c 'ip link set lo up && go test -tags agents -count=1 ./test/conformance/agents/'
