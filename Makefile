PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
# A file's tests share their fixtures, so each file stays in one process.
IN_PARALLEL := --numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: demo test test-lowest lint

demo: .venv/.installed
	$(BIN)/oddrow scan examples/orders.csv

test: .venv/.installed-dev
	$(BIN)/pytest $(IN_PARALLEL)

# The core tests, with every dependency at its lower bound. Its kernels check bounds, and are kept apart.
test-lowest: $(LOWEST)/.installed
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(abspath $(LOWEST))/numba" PYTHONPATH=.ci \
		$(LOWEST)/bin/pytest -p core_tests $(IN_PARALLEL)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.installed

$(LOWEST)/.installed: pyproject.toml .ci/lowest_versions.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest_versions.py >$(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check --only-binary :all: \
		--constraint $(LOWEST)/constraints.txt --editable '.[test]'
	touch $@
