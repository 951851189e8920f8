# Each file under mk/ adds the targets of one topic. `make help` lists them.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

PACKAGES := ./... ./test/...
TOOLS ?= $(CURDIR)/bin/tools
export PATH := $(TOOLS):$(PATH)

.PHONY: build test test-race lint generate help

build: ## Build the CLI and the seven services into bin/
	go build -o bin/ ./cmd/...

test: ## Run the tests, against a PostgreSQL that they start
	go test -count=1 -timeout 15m $(PACKAGES)

test-race: ## Run the services' own tests under the race detector
	go test -race -count=1 -timeout 15m ./services/... ./internal/call/... ./internal/platform/... ./pkg/worker/...

lint: $(TOOLS)/.built ## Run the linters and check that generated code is current
	buf lint
	buf format --diff --exit-code
	go vet -tags agents,browser,conformance,deploy,drill,release $(PACKAGES)
	golangci-lint run $(PACKAGES)
	out=$$(mktemp -d); trap 'rm -rf "$$out"' EXIT; buf generate --output "$$out"; diff -r "$$out/pkg/gen" pkg/gen

generate: $(TOOLS)/.built ## Regenerate pkg/gen from proto/
	buf generate

$(TOOLS)/.built: tools/go.mod
	GOWORK=off go build -C tools -o $(TOOLS)/ tool
	touch $@

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 18

-include mk/*.mk
