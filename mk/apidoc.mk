APIDOC = buf build --as-file-descriptor-set -o - | go run ./internal/dev/apidoc

.PHONY: apidoc apidoc-check

generate: apidoc
lint: apidoc-check

apidoc: $(TOOLS)/.built ## Regenerate docs/openapi.yaml from proto/
	text=$$($(APIDOC)); printf '%s\n' "$$text" > docs/openapi.yaml

apidoc-check: $(TOOLS)/.built
	$(APIDOC) | diff -u docs/openapi.yaml - || { echo 'docs/openapi.yaml is stale: run make generate' >&2; exit 1; }
