PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install
INSTALL := $(PIP) --quiet --constraint constraints.txt --editable

.PHONY: demo test test-quick lint benchmark

demo: .venv/.installed
	$(BIN)/tallygram run configs/demo.toml

test: .venv/.installed-test
	$(BIN)/pytest --numprocesses 3 --dist loadgroup $(TESTS)

test-quick: .venv/.installed-test
	$(BIN)/pytest --numprocesses 2 -m "not slow" $(TESTS)

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-benchmark
	$(BIN)/python -m benchmarks $(BENCHMARKS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ .venv/.installed
