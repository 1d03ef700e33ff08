# Each target sets up what it needs in .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
TSC := .venv/node_modules/.bin/tsc

.PHONY: run test test-slow test-resolved test-slurm lint benchmark schema constraints

run: .venv/installed
	$(BIN)/earmark run $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest --numprocesses auto -m "not slow and not resolved and not slurm"

test-slow: .venv/installed-test .venv/installed-hub .venv/installed-firefox
	$(BIN)/pytest --numprocesses auto -m "slow and not slurm"

# Installs the wheel twice, outside .venv and constraints.txt: with the newest dependencies, and with the lowest.
test-resolved: .venv/installed-test
	$(BIN)/pytest -m resolved tests/workflow/test_resolved.py

# Needs root and Debian's slurm-wlm and munge; it starts a one-node cluster and stops it again.
test-slurm: .venv/installed-test .venv/installed-slurm
	$(BIN)/pytest -m slurm

# Needs npm, for the type check of the JavaScript.
lint: .venv/installed-lint .venv/installed-typescript
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(TSC) --project tsconfig.json
	$(TSC) --project types/tsconfig.report.json
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint --config systems=mfcc results=.venv/lint/results cache=.venv/lint/cache

benchmark: .venv/installed-benchmark
	$(BIN)/python -m compileall -q src
	for name in booster hmm cover musicnn features learners linear interfaces collector review; do $(BIN)/python benchmarks/$$name.py || exit; done

schema: .venv/installed
	$(BIN)/python -c "import json, earmark.settings as s; print(json.dumps(s.Settings.model_json_schema(), indent=2))" \
		> workflow/schemas/config.schema.json

constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra test --extra lint --extra slurm --extra hub --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -c "import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else 'earmark needs Python 3.11 to 3.13: name one, as in make PYTHON=python3.13')"
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	$(BIN)/python -m compileall -q src
	touch $@

# Outside constraints.txt, as Firefox's driver needs an old psutil that nobody else should get.
.venv/installed-firefox: .venv/installed-test .venv/installed-hub
	$(BIN)/python -m pip install --quiet --editable ".[firefox]"
	touch $@

.venv/installed-typescript: Makefile | $(BIN)/python
	npm install --prefix .venv --no-save --no-audit --no-fund --ignore-scripts typescript@5.9.3
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
