PYTHON ?= python3
PORT ?= 8000
ETLVARS_HOME ?= $(CURDIR)/.etlvars

BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev

.PHONY: run test lint wheel-check bench bench-peers requirements

run: $(INSTALLED)
	ETLVARS_HOME="$(ETLVARS_HOME)" exec $(BIN)/etlvars up --demo --port $(PORT)

test: $(INSTALLED_DEV)
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(INSTALLED_DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

wheel-check: $(INSTALLED_DEV)
	$(BIN)/python -m tests.wheel

bench: $(INSTALLED_DEV)
	$(BIN)/python -m tests.bench $(ARGS)

bench-peers: $(INSTALLED_DEV)
	$(BIN)/python -m tests.bench.peers $(ARGS)

# Run this after changing the dependencies in pyproject.toml. ARGS=--upgrade moves the pins.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make requirements" pyproject.toml
requirements: $(INSTALLED_DEV)
	$(PIN) $(ARGS) --output-file requirements.txt
	$(PIN) $(ARGS) --extra dev --extra oracle --extra mssql \
		--constraint requirements.txt --output-file requirements-dev.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

$(INSTALLED_DEV): pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@ $(INSTALLED)
