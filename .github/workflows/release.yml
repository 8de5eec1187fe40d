# Pushing a tag such as v0.1.0 builds the binaries, publishes them to npm, and drafts a release with them.
# A run by hand builds and packs, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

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
      BINARY: target/${{ matrix.target }}/release/uiproof${{ startsWith(matrix.os, 'windows') && '.exe' || '' }}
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
        if: github.event_name == 'push'
        run: test "$("$BINARY" --version)" = "uiproof ${GITHUB_REF_NAME#v}"
      - name: Run the demo outside the checkout
        run: |
          "$BINARY" install-browser --with-deps
          "$BINARY" -C "$RUNNER_TEMP" demo
      - name: Try the npm packages
        run: scripts/check-npm "$BINARY"
      - name: Pack
        run: |
          name=uiproof-${GITHUB_REF_NAME//\//-}-$TARGET
          mkdir -p dist "$name"
          cp -R "$BINARY" README.md LICENSE-APACHE LICENSE-MIT docs "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.target }}
          path: dist/*
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.target }}
          path: ${{ env.BINARY }}
          if-no-files-found: error

  npm:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
      - name: Pack a package for each platform that the launcher names
        run: |
          binaries=()
          for target in $(jq -r 'keys[]' npm/uiproof/platforms.json); do
            binaries+=("$target=$(echo "binary-$target"/uiproof*)")
          done
          node npm/pack.js tarballs "${binaries[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: tarballs/*
      # The launcher goes last, so that nobody installs it without its binary. A second run skips what is published.
      - name: Publish
        if: github.event_name == 'push'
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          echo "${registry#*:}:_authToken=\${NPM_TOKEN}" >> ~/.npmrc
          version=${GITHUB_REF_NAME#v}
          if [[ $version == *-* ]]; then channel=next; else channel=latest; fi
          for tarball in ./tarballs/uiproof-[a-z]*.tgz "./tarballs/uiproof-$version.tgz"; do
            package=$(basename "$tarball" "-$version.tgz")
            [ "$(npm view "$package@$version" version 2>/dev/null)" = "$version" ] || npm publish --tag "$channel" "$tarball"
          done

  release:
    needs: npm
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum uiproof-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes uiproof-* SHA256SUMS
