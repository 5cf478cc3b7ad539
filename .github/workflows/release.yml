# On a version tag, builds and publishes. Started by hand on a branch, it only builds. See docs/developing.md.
name: release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

# The jobs that run our build, and so our dependencies' code, can write nothing, and use no cache.
permissions: {}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  MACOSX_DEPLOYMENT_TARGET: "11.0"

jobs:
  source:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      version: ${{ steps.version.outputs.version }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the version
        id: version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "exeat").version')
          if [[ $GITHUB_REF_TYPE == tag && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but Cargo.toml has $version." >&2
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"
      - name: Build the sdist
        run: pipx run build --sdist --outdir "$RUNNER_TEMP/dist"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: source
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  build:
    needs: source
    strategy:
      fail-fast: false
      matrix:
        include:
          # Linked in these images, all three packages need only glibc 2.28.
          - {platform: linux-x64, runner: ubuntu-24.04, image: quay.io/pypa/manylinux_2_28_x86_64}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, image: quay.io/pypa/manylinux_2_28_aarch64}
          - {platform: darwin-x64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    permissions:
      contents: read
    env:
      NAME: exeat-${{ needs.source.outputs.version }}-${{ matrix.platform }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: 24
          package-manager-cache: false
      - name: Set up the image
        if: matrix.image
        run: |
          export CARGO_HOME=/opt/cargo RUSTUP_HOME=/opt/rustup
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
          printf '%s\n' "$CARGO_HOME/bin" /opt/python/cp312-cp312/bin >>"$GITHUB_PATH"
          printf '%s\n' "CARGO_HOME=$CARGO_HOME" "RUSTUP_HOME=$RUSTUP_HOME" \
            "MATURIN_PEP517_ARGS=--compatibility manylinux_2_28" >>"$GITHUB_ENV"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the wheel, and with it the command
        run: |
          python3 -m venv target/venv
          target/venv/bin/pip wheel --no-deps --wheel-dir dist .
      - name: Archive the command
        run: |
          exeat=target/release/exeat folder=target/$NAME
          mkdir -p "$folder"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,exeat}}
          cp "$exeat" "$folder/bin"
          cp LICENSE "$folder/share/exeat"
          cp deploy/apparmor/exeat "$folder/share/exeat/apparmor-profile"
          "$exeat" init --schema >"$folder/share/exeat/exeat-policy.schema.json"
          "$exeat" completions bash >"$folder/share/bash-completion/completions/exeat"
          "$exeat" completions zsh >"$folder/share/zsh/site-functions/_exeat"
          "$exeat" completions fish >"$folder/share/fish/vendor_completions.d/exeat.fish"
          "$exeat" completions --man "$folder/share/man/man1"
          tar -czf "dist/$NAME.tar.gz" -C target "$NAME"
      - name: Pack for npm
        working-directory: bindings/node
        run: |
          npm pkg set "os[0]=$(node -p process.platform)" "cpu[0]=$(node -p process.arch)"
          if [[ $RUNNER_OS == Linux ]]; then npm pkg set 'libc[0]=glibc'; fi
          mv "$(npm pack --silent)" "../../dist/$NAME.npm.tgz"
      - name: Try the packages
        run: |
          dist=$PWD/dist checks=$PWD/scripts/installed
          cd "$(mktemp -d)"
          tar -xzf "$dist/$NAME.tar.gz"
          "$checks/library" "$PWD/$NAME/bin/exeat"
          python3 -m venv venv
          venv/bin/pip install "$dist"/*.whl
          "$checks/library" "$PWD/venv/bin/exeat" "$PWD/venv/bin/python" "$checks/library.py"
          npm install --prefix . "$dist/$NAME.npm.tgz"
          cp "$checks/library.mjs" .
          "$checks/library" "$PWD/node_modules/.bin/exeat" node "$PWD/library.mjs"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  github:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the release
      id-token: write # signing the provenance
      attestations: write # storing it
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          merge-multiple: true
      - name: Add the schema and the checksums
        working-directory: dist
        run: |
          tar -xzf exeat-*-linux-x64.tar.gz --wildcards --strip-components=3 '*/exeat-policy.schema.json'
          sha256sum exeat* >SHA256SUMS
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" dist/*

  pypi:
    needs: github
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # trusted publishing
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          merge-multiple: true
      - name: Keep the wheels and the sdist
        run: rm dist/exeat-*-{linux,darwin}-*
      - uses: pypa/gh-action-pypi-publish@release/v1
