.PHONY: check-deploy

DEPLOY_TOOLS ?= $(CURDIR)/bin/deploy-tools
DEPLOY_PROGRAMS := helm kubectl kube-apiserver etcd docker-compose actionlint goreleaser
DEPLOY_PACKAGES := kubernetes-helm kubernetes-client kubernetes-server etcd docker-compose actionlint goreleaser

check-deploy: $(TOOLS)/.built ## Check the chart, Compose, alerts, workflows and both installs (needs promtool; micromamba fetches the rest)
	@hash promtool || { echo "promtool is missing: it comes with Prometheus, as in Debian's package prometheus" >&2; exit 1; }
	export PATH="$$PATH:$(DEPLOY_TOOLS)/bin"; \
	hash $(DEPLOY_PROGRAMS) 2>/dev/null || \
		micromamba create --yes --quiet --prefix "$(DEPLOY_TOOLS)" --channel conda-forge $(DEPLOY_PACKAGES); \
	actionlint; \
	go test -tags deploy -count=1 -timeout 40m ./test/deploy/
