.PHONY: demo-console test-console

demo-console: build ## Run a stack with made-up extensions, calls and history, and print a way into its console
	go build -o bin/consoledemo ./examples/consoledemo
	exec bin/consoledemo -bin bin

test-console: ## Test the console in Chromium, with axe-core (needs chromium and npm)
	cd test/console && npm ci
	go test -tags browser -count=1 -timeout 15m -run InChromium ./test/console
