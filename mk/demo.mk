.PHONY: demo

demo: build ## Walk an example plugin, an HTTP API and a GitHub comment through Lumen
	go run ./examples/demo -bin bin
