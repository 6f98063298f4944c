# Builds all that a release consists of, and starts each package on its own system. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: python -m pip install build && python -m build
      - run: make npm
      - name: The tag names the version that was built
        if: github.ref_type == 'tag'
        run: test -f "dist/npm/dshconf-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64 }
          - { os: windows-latest, platform: win32-x64 }
          - { os: macos-15-intel, platform: darwin-x64 }
          - { os: macos-latest, platform: darwin-arm64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    env:
      DSH_TELEMETRY_DISABLED: "1"
      DEEPSEEK_BASE_URL: http://127.0.0.1:9
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm install --global @deepseek-ai/dsh
      - run: npm install --global --offline --ignore-scripts ./npm/dshconf-[0-9]*.tgz ./npm/dshconf-${{ matrix.platform }}-*.tgz
      - run: dshconf --version && dshconf why headless read --live
      - name: The zip
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Expand-Archive npm/*.zip "zip 家"
          & ".\zip 家\dshconf\dshconf.cmd" why headless read --live
