.PHONY: demo

demo: build ## Walk a plugin, two HTTP APIs, a sandboxed agent and a GitHub comment through Lumen
	go run ./examples/demo -bin bin
