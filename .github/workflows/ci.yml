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
        target: [lint, test, conformance, chaos-short]
    # Its image has PostgreSQL's programs, from which the tests start their own servers.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          # make lint compares proto/ with the last release tag.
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
      - run: make ${{ matrix.target }}
