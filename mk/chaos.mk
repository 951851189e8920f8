SEED ?= 1
CHAOS = go test ./test/chaos -run '^TestChaos$$' -count=1 -v -timeout 40m -seed $(SEED)

.PHONY: chaos chaos-short

chaos: ## Check the promises over 20,000 operations and 100 faults (SEED=n)
	$(CHAOS) -operations 20000 -faults 100 -limit 18m

chaos-short: ## The same over 2,000 operations and one fault of each kind, for CI
	$(CHAOS) -operations 2000 -faults 16 -limit 10m
