PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
RUST := Cargo.toml Cargo.lock $(shell find rust/core rust/bindings -type f)
UNOPTIMIZED := $(VENV)/.built-unoptimized
QUICK := $(VENV)/.built-quick
TUNED := $(VENV)/.built-release
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: tuned docs demo test test-core test-floors test-live corpus lint bench fuzz

# Any build will do, so this keeps the one that is installed.
demo: $(firstword $(wildcard $(TUNED) $(QUICK)) $(UNOPTIMIZED))
	$(BIN)/python examples/demo.py

test: $(QUICK) $(VENV)/.dev
	cargo test --quiet --package toolwire-core
	$(BIN)/python -m pytest --numprocesses auto $(OPTIONS)

# The three calls alone, for an interpreter that the SDKs have no wheels for.
test-core: $(QUICK) $(VENV)/.core
	$(BIN)/python -m pytest tests/core

# Twice, because the frameworks need newer versions of some packages than toolwire alone does.
test-floors: $(QUICK)
	$(call test_on_floors,,core,tests/core)
	$(call test_on_floors,--all-extras,dev,tests)

FLOORS ?= .venv-floors
COMPILE := $(BIN)/uv pip compile --quiet --python $(FLOORS) --resolution lowest-direct pyproject.toml

# Takes the extras, a dependency group and the tests. Only what pyproject.toml names is held down, so that the
# tools of the tests can be installed beside it. The extension is the one that is already built.
define test_on_floors
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(COMPILE) $(1) > $(FLOORS)/lowest.txt
	$(COMPILE) $(1) --no-deps --no-annotate --no-header --constraints $(FLOORS)/lowest.txt > $(FLOORS)/floors.txt
	@cat $(FLOORS)/floors.txt
	$(BIN)/uv pip install --quiet --python $(FLOORS) --requirements $(FLOORS)/floors.txt --group $(2)
	PYTHONPATH=$(abspath python) $(FLOORS)/bin/python -m pytest --numprocesses auto $(3) $(OPTIONS)
endef

# Sends billed requests to each provider whose key is in the environment.
test-live: $(QUICK) $(VENV)/.dev
	$(BIN)/python -m scripts.live_check $(OPTIONS)

corpus: $(VENV)/.core
	$(BIN)/python -m scripts.fetch_corpus corpus

lint: $(VENV)/.dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	cargo fmt --all --check
	cargo clippy --quiet --workspace --all-targets -- --deny warnings

# Builds the manual into site/. A warning or a broken link fails it.
docs: $(VENV)/.docs
	$(BIN)/zensical build --clean --strict

# Installs the optimized extension, as a wheel has it.
tuned: $(TUNED)

bench: $(TUNED) $(VENV)/.dev
	$(BIN)/python -m pytest benches --quiet --benchmark-quiet --benchmark-max-time=0.1 $(OPTIONS)

# Needs cargo-fuzz and a nightly toolchain, for the address sanitizer.
SECONDS ?= 600
fuzz: export CARGO_PROFILE_RELEASE_LTO := false
fuzz: export CARGO_PROFILE_RELEASE_STRIP := false
fuzz:
	for target in $(basename $(notdir $(wildcard rust/fuzz/targets/*.rs))); do \
		cargo +nightly fuzz run --fuzz-dir rust/fuzz --codegen-units 16 $$target -- \
			-dict=rust/fuzz/text.dict -max_len=1024 -len_control=0 -max_total_time=$(SECONDS) || exit 1; \
	done

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# A stamp says how the installed extension was built. The first two share their dependencies.
$(UNOPTIMIZED): export CARGO_PROFILE_QUICK_OPT_LEVEL := 0
$(UNOPTIMIZED) $(QUICK): PROFILE := quick
$(TUNED): PROFILE := release
$(UNOPTIMIZED) $(QUICK) $(TUNED): $(BIN)/uv pyproject.toml $(RUST)
	@echo "Building the extension; the first time takes a few minutes."
	@rm -f $(UNOPTIMIZED) $(QUICK) $(TUNED)
	MATURIN_PEP517_ARGS="--profile $(PROFILE)" $(INSTALL) --reinstall-package toolwire --editable .
	@touch $@

$(VENV)/.core: $(BIN)/uv pyproject.toml
	$(INSTALL) --group core
	@touch $@

$(VENV)/.docs: $(BIN)/uv pyproject.toml
	$(INSTALL) --group docs
	@touch $@

$(VENV)/.dev: $(BIN)/uv pyproject.toml
	$(INSTALL) --requirements pyproject.toml --all-extras --group dev
	@touch $@
