name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  # Link-time optimization takes minutes, and the release workflow tests the wheels that have it.
  CARGO_PROFILE_RELEASE_LTO: "off"
  CARGO_PROFILE_RELEASE_CODEGEN_UNITS: "16"
  PYTHONUTF8: "1"

jobs:
  # The extension depends on the interpreter's version and on the processor, so the core runs wherever a wheel goes.
  core:
    name: ${{ matrix.platform.name }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14", "3.14t"]
        platform:
          - { name: linux-x86_64, runner: ubuntu-24.04 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm }
          - { name: macos-x86_64, runner: macos-15-intel }
          - { name: macos-aarch64, runner: macos-15 }
          - { name: windows-x86_64, runner: windows-2025 }
          - { name: windows-aarch64, runner: windows-11-arm }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.platform.name }}-${{ matrix.python }}
      - run: python -m pip install --upgrade pip
      - run: python -m pip install . --group core
      - run: python -X dev -m pytest tests/core
      - if: matrix.python == '3.11'
        run: cargo test --locked --package toolwire-core

  suite:
    name: Whole suite, with coverage
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: Swatinem/rust-cache@v2
      - run: make corpus
      - run: make test OPTIONS=--cov
      - name: Show the coverage
        run: .venv/bin/coverage report --format=markdown >> "$GITHUB_STEP_SUMMARY"

  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, docs, test-floors]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.target }}
      - run: make ${{ matrix.target }}
