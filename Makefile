PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: serve test test-servers lint openapi constraints

serve: .venv/installed
	$(BIN)/dreamstore serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/dreamstore fetch-models
	$(BIN)/pytest -m "not servers" -n auto --maxprocesses 4 $(ARGS)

test-servers: .venv/installed-dev
	$(BIN)/dreamstore fetch-models
	for script in .ci/install-*; do $$script || exit; done
	$(BIN)/pytest -m servers $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/installed
	$(BIN)/python -m dreamstore.api.openapi

constraints: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Dreamstore needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Dreamstore into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Dreamstore and its development tools into .venv"
	@$(INSTALL) --editable '.[dev]'
	@touch .venv/installed $@
