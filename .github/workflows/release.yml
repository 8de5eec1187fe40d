# Pushing a tag such as v0.1.0 builds the binaries, and drafts a release with them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --target "$TARGET"
      - name: Build
        if: runner.os != 'Linux'
        run: cargo +stable build --locked --release --package uiproof-cli --target "$TARGET"
      # Against glibc 2.35, whatever the runner has, so that the binary runs on Ubuntu 22.04 and Debian 12.
      - name: Build in a container
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --workdir /source \
            --volume "$PWD:/source" --volume "$(rustc +stable --print sysroot):/rust:ro" \
            --env CARGO_HOME=/tmp/cargo --env PATH=/rust/bin:/usr/bin:/bin buildpack-deps:jammy \
            cargo build --locked --release --package uiproof-cli --target "$TARGET"
      - name: Check that the tag names this version
        run: test "$("target/$TARGET/release/uiproof" --version)" = "uiproof ${GITHUB_REF_NAME#v}"
      - name: Run the demo outside the checkout
        run: |
          driver=$(sed -n 's/^.*const DRIVER_VERSION: &str = "\(.*\)";.*/\1/p' crates/probe/src/driver/toolchain.rs)
          npx --yes "playwright-core@$driver" install --with-deps chromium-headless-shell
          "target/$TARGET/release/uiproof" -C "$RUNNER_TEMP" demo
      - name: Pack
        run: |
          name=uiproof-$GITHUB_REF_NAME-$TARGET
          mkdir -p dist "$name"
          cp -R README.md LICENSE-APACHE LICENSE-MIT docs "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/uiproof.exe" "$name"
            7z a "dist/$name.zip" "$name"
          else
            cp "target/$TARGET/release/uiproof" "$name"
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum uiproof-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes uiproof-* SHA256SUMS
