BENCH ?= .
BENCH_FLAGS ?=

.PHONY: bench

bench: ## Measure Lumen against a plain proxy and its targets, into bin/bench.json (Linux)
	mkdir -p bin
	go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 40m -out $(CURDIR)/bin/bench.json $(BENCH_FLAGS)
