PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
ENV ?= dev
CDK := npx --yes aws-cdk@2.1149.0

.PHONY: deploy sam-local serve test test-servers lint openapi constraints

serve: .venv/installed
	$(BIN)/dreamstore serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/dreamstore fetch-models
	$(BIN)/pytest -m "not servers" -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-servers: .venv/installed-dev
	$(BIN)/dreamstore fetch-models
	for script in .ci/install-*; do $$script || exit; done
	$(BIN)/pytest -m servers $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

deploy: .venv/installed-dev
	$(CDK) deploy --all --context env=$(ENV) $(ARGS)

# Runs this checkout's functions in Docker, on the tables and index of the deployed environment.
sam-local: .venv/installed-dev
	$(CDK) synth --quiet --context env=$(ENV)
	$(BIN)/python -m infra.sam_variables $(ENV) >cdk.out/variables.json
	sam local start-api --template cdk.out/dreamstore-$(ENV)-service.template.json --env-vars cdk.out/variables.json $(ARGS)

openapi: .venv/installed-dev
	$(BIN)/python -m dreamstore.api.openapi
	$(BIN)/python shared/dreamstore/client/_generate.py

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
