.PHONY: conformance

CONFORMANCE_NODE := $(CURDIR)/bin/node

conformance: ## Run egress and the bridge against MCP programs that others wrote (needs Node 22, or micromamba to fetch it)
	export PATH="$(CONFORMANCE_NODE)/bin:$$PATH"; \
	node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || \
		micromamba create --yes --quiet --prefix "$(CONFORMANCE_NODE)" --channel conda-forge nodejs=22; \
	(cd test/conformance && npm ci); \
	go test -tags conformance -count=1 -timeout 15m ./test/conformance/
