name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always
  CARGO_INCREMENTAL: 0

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: PATH=$PATH:$CONDA/condabin .ci/run
      - run: scripts/test-slow
      - run: scripts/check-npm target/debug/uiproof

  # The linters give the same result everywhere, and the tests that read /proc are left out by the compiler.
  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, binary: uiproof }
          - { os: windows-2022, binary: uiproof.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      BINARY: target/debug/${{ matrix.binary }}
      INSTA_UPDATE: "no"
    steps:
      - name: Keep the line ends that the snapshots have
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - name: Add the second loopback address and the Python apps that tests use
        if: runner.os == 'macOS'
        run: |
          sudo ifconfig lo0 alias 127.0.0.2
          python3 -m venv target/python
          target/python/bin/pip install --requirement requirements-dev.txt
      - run: cargo build --locked --bins --examples
      - name: Install the browser
        run: |
          "$BINARY" install-browser --headed
          node -p '"UIPROOF_BROWSER=" + require("playwright-core").chromium.executablePath()' >> "$GITHUB_ENV"
      - run: cargo test --locked --no-fail-fast
      - if: ${{ !cancelled() }}
        run: scripts/check-npm "$BINARY"
