# Runs .ci/run. The public test data is not in the repository, so the tests that read it are skipped here: those on
# other projects' tables and Parquet files, and those that use the fake Fabric. See CONTRIBUTING.md.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    name: Lint and tests, without the public test data
    runs-on: ubuntu-24.04
    # Debian 12 has Python 3.11 and JDK 17, which both Spark releases support, and a headless Chromium.
    container: golang:1.26-bookworm
    timeout-minutes: 90
    env:
      LAKETUNE_CACHE: /opt/laketune-cache
      LAKETUNE_WITHOUT_TEST_DATA: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The installation test clones the checkout.
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install the tools
        run: |
          git config --global --add safe.directory '*'
          apt-get update -qq
          apt-get install -qq --no-install-recommends python3-venv python3-pip openjdk-17-jdk-headless maven
      - uses: actions/cache@v4
        with:
          path: |
            /opt/laketune-cache
            /go/pkg/mod
          key: tools-${{ hashFiles('go.sum', 'Makefile', 'test/interop/**/*.txt') }}
      - name: Run the checks
        run: bash .ci/run
      - name: Say what was skipped
        if: always()
        run: echo "Tests that need the public test data were skipped. See CONTRIBUTING.md." >>"$GITHUB_STEP_SUMMARY"
