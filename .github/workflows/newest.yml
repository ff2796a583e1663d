# The core builds Pydantic's and msgspec's classes itself. This finds out early when a new release
# switches that off, or builds them differently.
name: Newest libraries

on:
  schedule:
    - cron: "17 5 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  CARGO_PROFILE_RELEASE_LTO: "off"
  CARGO_PROFILE_RELEASE_CODEGEN_UNITS: "16"
  PYTHONUTF8: "1"

jobs:
  core:
    name: Newest ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: releases, flags: "" }
          - { name: pre-releases, flags: --pre }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - uses: Swatinem/rust-cache@v2
      - run: python -m pip install --upgrade pip
      - run: python -m pip install . --group core
      - run: python -m pip install --upgrade ${{ matrix.flags }} pydantic msgspec
      - run: python -X dev -m pytest tests/core
