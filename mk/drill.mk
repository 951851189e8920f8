.PHONY: drill

drill: ## Rehearse a fleet upgrade, a rollback, a suspension and an audit with the real CLI
	go test -tags drill -count=1 -v ./test/drill
