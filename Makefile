PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint

example: .venv/installed
	@$(BIN)/python examples/make_expenses.py example-output/expenses.csv
	$(BIN)/oddrow scan example-output/expenses.csv --out example-output/scored.csv --save example-output/expenses.oddrow

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@ .venv/installed
