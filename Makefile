PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 3 --dist worksteal -rfEs
GATE := src/sayso/approvals/*,src/sayso/store/ledger.py,src/sayso/agent/gated.py,src/sayso/agent/topology.py
CORE := tests/gate tests/runs/test_streams.py tests/store tests/threads -k 'not (any_order or any_commit or 200_turn)'

.PHONY: demo dev smoke check lint test test-stacks chaos bench constraints

demo: .venv/.runtime  ## Serve the Ops Copilot
	$(BIN)/sayso demo $(ARGS)

dev: .venv/.runtime  ## The same, restarting when a file changes
	$(BIN)/sayso demo --reload $(ARGS)

smoke: .venv/.runtime  ## Try the configured real model, in a dry run
	$(BIN)/sayso smoke $(ARGS)

check: lint test  ## Everything that CI checks

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

# Many tests start a process. Where Python writes no bytecode, each would compile Sayso again.
test: .venv/.dev
	$(BIN)/python -m compileall -q src tests/support
	$(PYTEST) --cov --cov-report= $(ARGS)
	$(BIN)/coverage report --fail-under 90
	$(BIN)/coverage report --fail-under 100 --include '$(GATE)'
	$(PYTEST) --stack split $(CORE) $(ARGS)

test-stacks: .venv/.dev  ## The whole suite on PostgreSQL: in one process, then with the roles split
	$(PYTEST) --stack postgres $(ARGS)
	$(PYTEST) --stack split $(ARGS)

chaos: .venv/.dev  ## 1,000 approval cycles while processes and the database are killed
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.dev  ## Measure Sayso beside its peers
	$(BIN)/python -m bench $(ARGS)

constraints:  ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-annotate --no-header \
		--extra dev --output-file constraints.txt pyproject.toml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sayso needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Sayso into .venv"
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Sayso and its development tools into .venv"
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.runtime
