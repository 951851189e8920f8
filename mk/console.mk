.PHONY: demo-console test-console bench-console

demo-console: build ## Run a stack with made-up extensions, calls and history, and print a way into its console
	go build -o bin/consoledemo ./examples/consoledemo
	exec bin/consoledemo -bin bin

test-console: ## Test the console in Chromium, with axe-core (needs chromium and npm)
	cd test/console && npm ci
	go test -tags browser -count=1 -timeout 15m ./test/console

bench-console: ## Time each page of the console with 5,000 waiting calls and a million on record
	go test ./test/console -run '^$$' -bench . -benchtime 1x -timeout 40m
