name: Release

# A tag publishes. A manual run builds and tests the same files, and publishes nothing.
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
  # One wheel per Python version: the extension needs more than the stable ABI.
  wheel:
    name: ${{ matrix.platform.name }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.platform.runner }}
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
      - uses: PyO3/maturin-action@v1
        with:
          # Linux builds run in a manylinux container, which holds every version.
          # Training a profile installs the dev group, which may lack wheels on the other platforms.
          args: >-
            --release --locked --out dist
            ${{ runner.os == 'Linux' && !endsWith(matrix.python, 't') && '--pgo' || '' }}
            --interpreter ${{ runner.os == 'Linux' && format('python{0}', matrix.python) || 'python' }}
          manylinux: "2_28"
          rustup-components: llvm-tools
      - name: Test the installed wheel
        run: |
          python -m pip install --upgrade pip
          python -m pip install dist/*.whl --group core
          python -m pytest tests/core
          toolwire --version
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.platform.name }}-${{ matrix.python }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build and install from the sdist alone
        run: |
          python -m pip install dist/*.tar.gz
          toolwire --version
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/toolwire-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # trusted publishing, with no stored token
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
