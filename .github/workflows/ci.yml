name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-release, test-race, test-console, conformance, neighbours-short, chaos-short]
    # Its image has Chromium, and PostgreSQL's programs, from which the tests start their own servers.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          # lint and test-release need the commit that LAST_RELEASE names.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - if: matrix.target == 'conformance' || matrix.target == 'test-console'
        uses: actions/setup-node@v5
        with:
          node-version: 22
      - if: matrix.target == 'test'
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends pgbouncer tmux
      # Ubuntu 24.04 denies Chromium the user namespaces that its sandbox needs.
      - if: matrix.target == 'test-console'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ matrix.target }}
