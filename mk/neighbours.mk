ROWS ?= .
NEIGHBOURS = mkdir -p bin; go test ./test/neighbours -run '^TestNeighbours$$/($(ROWS))' -count=1 -v -timeout 40m -out $(CURDIR)/bin/neighbours.json

.PHONY: neighbours neighbours-short

neighbours: ## Run the worst that one workspace can do beside a bystander, into bin/neighbours.json (Linux)
	$(NEIGHBOURS) -flood 30s

neighbours-short: ## The same at each row's own size alone, two rows at once, for CI
	$(NEIGHBOURS) -parallel 2
