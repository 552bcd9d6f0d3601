NEWEST_VERSION := 3.15
PYTHON ?= python3
export OLDEST_PYTHON ?= python3.11
export NEWEST_PYTHON ?= python$(NEWEST_VERSION)
BIN := .venv/bin
# pip skips this in an editable install; where Python saves no bytecode, each start would pay.
COMPILE := $(BIN)/python -m compileall -q src

# The tests of what goes in and comes out, which is where versions of Python and NumPy differ.
EDGES := model read layout spelling column piece writ output command cache database_files
EDGE_TESTS := $(sort $(foreach word,$(EDGES),$(wildcard tests/test_*$(word)*.py)))

.PHONY: example test lint test-newest test-floors test-slow

example: .venv/installed
	@$(BIN)/python examples/make_expenses.py example-output/expenses.csv
	$(BIN)/oddrow scan example-output/expenses.csv --out example-output/scored.csv --save example-output/expenses.oddrow

# Some skip, and say so, unless they find chromium, PostgreSQL or SeaweedFS, which .ci/run installs.
test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 -rfEs

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-newest: .venv-newest/installed
	.venv-newest/bin/pytest -q -n 2 $(EDGE_TESTS)

# Old libraries call what their newer dependencies deprecate, and an old SLSQP warns of its bounds.
# scikit-learn 1.9.0 warns of its base class before a test can catch that.
test-floors: .venv-floors/installed
	.venv-floors/bin/pytest -q -n 2 -W ignore::DeprecationWarning -W "ignore:Values in x" \
		-W "ignore:Estimator"

# All that is too slow for CI. Bounds are checked, so that a kernel's stray read is an error.
# Some skip unless they find LibreOffice (libreoffice-calc), Firefox with geckodriver and selenium,
# or MariaDB (mariadb-server).
test-slow: test-floors .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 --dist loadfile -m slow

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@$(COMPILE)
	@touch $@ .venv/installed

.venv-newest/installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".[test]"
	@touch $@

# Each "name>=version" in pyproject.toml is installed at just that version.
.venv-floors/installed: pyproject.toml
	$(OLDEST_PYTHON) -m venv --clear $(@D)
	grep -oE '"[^" ]+>=[0-9.]+' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(@D)/floors.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/floors.txt --editable ".[test]"
	@touch $@
