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
        target: [lint, test, test-release, conformance, chaos-short]
    # Its image has PostgreSQL's programs, from which the tests start their own servers.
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
      - if: matrix.target == 'conformance'
        uses: actions/setup-node@v5
        with:
          node-version: 22
      - if: matrix.target == 'test'
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends pgbouncer
      - run: make ${{ matrix.target }}
